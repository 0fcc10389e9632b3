// Package parquet reads and writes Parquet.
//
// A file has row groups. Each has a chunk for every leaf of the schema, and a chunk is a series of
// pages. A page has entries: each is a value or stands for a missing one, and has a definition level
// (how many of the optional nodes above it are present) and a repetition level (which list it continues).
// Package meta knows the structures that describe all this, and package page the bytes of a page.
//
// To read:
//
//  1. file.go reads a footer, schema.go maps its types to the engine's, and unite.go brings those of
//     several files together. The result is a [Source] (source.go), whose statistics come from survey.go.
//  2. reader.go hands row groups to cursors. prune.go drops the groups and pages that statistics
//     rule out, and fetch.go asks a remote store for the rest in few requests.
//  3. scan.go takes a window of rows at a time. It applies the filters one after another (filter.go),
//     and decodes each column (column.go) only for the rows that are still left.
//  4. leaf.go decodes entries from the pages that chunk.go finds, and taken.go makes a vector of
//     those that it keeps. values.go gives the values their types, assemble.go builds nested
//     columns from levels, and cast.go serves declared types.
//
// To write, lower.go leaves only types that Parquet has, shape.go declares them, shred.go takes
// columns apart into entries, encode.go makes chunks of those, with statistics from extremes.go,
// and write.go a file of the chunks. Time zones, for which Parquet has no place, are in zone.go.
package parquet
