package modules

import (
	"context"
	"fmt"
	"go/types"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
)

// declaresGeneric may match more than it should, which only has a package read from its source.
var declaresGeneric = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(func |type |\t)[\pL\pN_]+\[(\s*$|[\pL\pN_]+(, | [^-+<>/%&|]))`)
})

// genericSource gives the files of a package that has generics, or else nil.
func genericSource(p *listed) (files []string, err error) {
	found := false
	for _, path := range p.goFiles() {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files, found = append(files, string(content)), found || declaresGeneric().Match(content)
	}
	if !found || len(p.CgoFiles) > 0 {
		return nil, nil
	}
	return files, nil
}

// Serve has the library's requests for more compiled code end with ctx.
func (s *Set) Serve(ctx context.Context) {
	s.library.Instantiate = func(expression source.Text) (any, error) { return s.instance(ctx, expression) }
	s.library.Reach = func(path string, objects []types.Object) ([]any, error) { return s.reach(ctx, path, objects) }
}

// instance compiles an expression, such as an instance of a generic function, and gives its value.
func (s *Set) instance(ctx context.Context, expression source.Text) (any, error) {
	var names source.File
	var text strings.Builder
	names.Write(&text, expression, nil)
	defer s.announce("building " + strings.TrimSuffix(strings.TrimPrefix(expression.String(), "(*"), ")(nil)"))()
	return s.symbol(ctx, s.source(fmt.Sprintf("package main\n%sfunc %s() any { return %s }\n", names.Imports(), symbolName, &text)))
}

// reach gives the functions, and the addresses of the variables, that the generics of a package use.
// Most are private, so it asks the linker for them by name. They come with no types, which the checker has.
func (s *Set) reach(ctx context.Context, path string, objects []types.Object) ([]any, error) {
	var text, values strings.Builder
	fmt.Fprintf(&text, "package main\nimport _ \"unsafe\"\nimport _ %q\n", s.importerOf(path))
	for i, object := range objects {
		fmt.Fprintf(&text, "//go:linkname s%d %s\n", i, library.LinkName(object))
		if _, isVar := object.(*types.Var); isVar {
			fmt.Fprintf(&text, "var s%d struct{}\n", i)
			fmt.Fprintf(&values, "&s%d, ", i)
		} else {
			fmt.Fprintf(&text, "func s%d()\n", i)
			fmt.Fprintf(&values, "s%d, ", i)
		}
	}
	fmt.Fprintf(&text, "func %s() any { return []any{%s} }\n", symbolName, &values)
	defer s.announce("building " + library.Original(path))()
	list, err := s.symbol(ctx, s.source(text.String()))
	if err != nil {
		return nil, err
	}
	return list.([]any), nil
}

// importerOf gives the first package that the session has imported, and that path came with.
func (s *Set) importerOf(path string) string {
	found := false
	for _, p := range s.Packages {
		found = found || p.Path == path
		if found && p.Plugin != "" {
			return p.Path
		}
	}
	return path
}
