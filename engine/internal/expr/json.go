package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
)

func init() {
	define("JSON",
		jsonFunction("json_extract, json_extract_path, ->", "json", makesNulls, appendJSONValue,
			`The JSON at a path such as '$.a.b[0]', '/a/b/0', a key or an index. With [*] or .* in the path, a list. Also written j -> path.`),
		jsonFunction("json_extract_string, json_extract_path_text, ->>", "text", makesNulls, appendJSONText,
			"As json_extract, but a string loses its quotes, and null is missing. Also written j ->> path."),
		jsonFunction("json_exists", "bool", strict, func(out *column.Vector, value []byte) { out.AppendBool(value != nil) }, "Whether the path leads to a value."),
		jsonFunction("json_type", "text", makesNulls, appendJSONType, "OBJECT, ARRAY, VARCHAR, BOOLEAN, NULL, DOUBLE, BIGINT if negative, or UBIGINT."),
		jsonFunction("json_array_length", "integer", makesNulls, appendJSONLength, "The number of elements, or 0 if it is not an array."),
		jsonFunction("json_keys", "text[]", makesNulls, appendJSONKeys, "The keys of an object."),
		function{
			names: "json", takes: "(j json) json", help: "The JSON without needless spaces. It fails if j is not JSON.",
			build: func(args []*Expr) (*Expr, error) { return Call("json_extract", args[0]) },
		},
		function{
			names: "json_valid", takes: "(j json) bool", help: "Whether text is JSON.",
			kernel: boolRows(func(c *call, i int) bool { return json.Valid(c.args[0].Bytes(i)) }),
		},
		function{
			names: "to_json", takes: "(x any) json", fails: always, help: "Any value as JSON.",
			kernel: textRows(func(dst []byte, c *call, i int) ([]byte, error) { return appendJSON(dst, c.args[0], i) }),
		},
	)
}

// A jsonStep is a key, an index that may count from the end, or all members.
type jsonStep struct {
	key                    string
	index                  int
	isKey, isIndex, isWild bool
}

var (
	jsonPathStep = regexp.MustCompile(`^(?:\.\*|\[\*\]|\."((?:[^"\\]|\\.)*)"|\.([^.\[*"][^.\[]*)|\[(?:#(-\d+)|(-?\d+))\])`)
	escapedSign  = regexp.MustCompile(`\\(["\\])`)
)

func parseJSONPath(path string) (steps []jsonStep, _ error) {
	if pointer, ok := strings.CutPrefix(path, "/"); ok {
		for part := range strings.SplitSeq(pointer, "/") {
			index, err := strconv.Atoi(part)
			key := strings.NewReplacer("~1", "/", "~0", "~").Replace(part)
			steps = append(steps, jsonStep{key: key, isKey: true, index: index, isIndex: err == nil && index >= 0})
		}
		return steps, nil
	}
	rest, ok := strings.CutPrefix(path, "$")
	if !ok {
		return []jsonStep{{key: path, isKey: true}}, nil
	}
	for rest != "" {
		m := jsonPathStep.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("%q is not a JSON path such as '$.a.b[0]': the trouble is at %q", path, rest)
		}
		index, err := strconv.Atoi(m[3] + m[4])
		isWild := m[0] == ".*" || m[0] == "[*]"
		key := escapedSign.ReplaceAllString(m[1], "$1") + m[2]
		steps = append(steps, jsonStep{key, index, m[0][0] == '.', m[0][0] == '[' && (err == nil || isWild), isWild})
		rest = rest[len(m[0]):]
	}
	return steps, nil
}

func hasWildcard(steps []jsonStep) bool {
	for _, step := range steps {
		if step.isWild {
			return true
		}
	}
	return false
}

// jsonFunction is a function of the value at a path. add appends its result, and is given nil where there is no such value.
func jsonFunction(names, result string, nulls nullRule, add func(out *column.Vector, value []byte), help string) function {
	build := func(args []*Expr) (*Expr, error) {
		e := apply(firstName(names), resultTypes[result], args...)
		if len(args) == 1 {
			return e, nil
		}
		path, known := constantText(args[1])
		if !known {
			return e, nil
		}
		steps, err := parseJSONPath(path)
		if hasWildcard(steps) {
			e.Type = column.ListOf(e.Type)
		}
		return e, err
	}
	newKernel := func(e *Expr) kernel {
		parse, wantsList := remember(parseJSONPath), !e.Type.Equal(resultTypes[result])
		var found [][]byte
		return anyRows(func(out *column.Vector, c *call, i int) (err error) {
			var steps []jsonStep
			if len(c.args) == 2 && c.args[1].Type.Kind == column.Int {
				steps = []jsonStep{{index: int(c.integer(1, i)), isIndex: true}}
			} else if steps, err = parse(c.textOr(1, i, "$")); err != nil {
				return err
			}
			if !json.Valid(c.args[0].Bytes(i)) {
				return unreadable{c.text(0, i), "JSON (try(...) gives a missing value for such rows)"}
			}
			found = follow(found[:0], bytes.TrimSpace(c.args[0].Bytes(i)), steps)
			switch {
			case wantsList:
				for _, value := range found {
					add(out.Children[0], value)
				}
				out.EndList(len(found))
			case hasWildcard(steps):
				return fmt.Errorf("a path with * must be a constant")
			case len(found) == 0:
				add(out, nil)
			default:
				add(out, found[0])
			}
			return nil
		})(e)
	}
	takes := fmt.Sprintf("(j json, path? text) %s | (j json, index integer) %[1]s", result)
	return function{names: names, takes: takes, nulls: nulls, build: build, kernel: newKernel, fails: always, help: help}
}

// follow appends the values that a path leads to in valid JSON.
func follow(found [][]byte, value []byte, steps []jsonStep) [][]byte {
	if len(steps) == 0 {
		return append(found, value)
	}
	step, isObject := steps[0], value[0] == '{'
	if isObject && !step.isKey || !isObject && !step.isIndex {
		return found
	}
	if step.index < 0 && !isObject {
		step.index += countMembers(value)
	}
	index := 0
	for key, member := range members(value) {
		if step.isWild {
			found = follow(found, member, steps[1:])
		} else if isObject && string(unquote(key)) == step.key || !isObject && index == step.index {
			return follow(found, member, steps[1:])
		}
		index++
	}
	return found
}

// members gives the values in a valid object or array, and the keys, in their quotes, of an object.
func members(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, member []byte) bool) {
		if value[0] != '{' && value[0] != '[' {
			return
		}
		for rest := bytes.TrimSpace(value[1 : len(value)-1]); len(rest) > 0; {
			var key, member []byte
			if value[0] == '{' {
				key, rest = cutJSON(rest, ':')
			}
			member, rest = cutJSON(rest, ',')
			if !yield(key, member) {
				return
			}
		}
	}
}

// cutJSON cuts at the first separator that is outside strings and brackets.
func cutJSON(text []byte, separator byte) (before, after []byte) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		case b == separator && depth == 0:
			return bytes.TrimSpace(text[:i]), text[i+1:]
		}
	}
	return bytes.TrimSpace(text), nil
}

func countMembers(value []byte) (count int) {
	for range members(value) {
		count++
	}
	return count
}

func unquote(quoted []byte) []byte {
	var s string
	if bytes.IndexByte(quoted, '\\') < 0 || json.Unmarshal(quoted, &s) != nil {
		return quoted[1 : len(quoted)-1]
	}
	return []byte(s)
}

func appendJSONValue(out *column.Vector, value []byte) {
	var compact bytes.Buffer
	if value == nil || json.Compact(&compact, value) != nil {
		out.AppendNull()
		return
	}
	out.AppendBytes(compact.Bytes())
}

func appendJSONText(out *column.Vector, value []byte) {
	switch {
	case value == nil || value[0] == 'n':
		out.AppendNull()
	case value[0] == '"':
		out.AppendBytes(unquote(value))
	default:
		appendJSONValue(out, value)
	}
}

var jsonTypes = map[byte]string{'{': "OBJECT", '[': "ARRAY", '"': "VARCHAR", 't': "BOOLEAN", 'f': "BOOLEAN", 'n': "NULL"}

func appendJSONType(out *column.Vector, value []byte) {
	switch {
	case value == nil:
		out.AppendNull()
	case jsonTypes[value[0]] != "":
		out.AppendString(jsonTypes[value[0]])
	case bytes.ContainsAny(value, ".eE"):
		out.AppendString("DOUBLE")
	case value[0] == '-':
		out.AppendString("BIGINT")
	default:
		out.AppendString("UBIGINT")
	}
}

func appendJSONLength(out *column.Vector, value []byte) {
	if value == nil {
		out.AppendNull()
		return
	}
	out.AppendInt(int64(countMembers(value)) * bit(value[0] == '['))
}

func appendJSONKeys(out *column.Vector, value []byte) {
	if value == nil {
		out.AppendNull()
		return
	}
	var keys []string
	for key := range members(value) {
		if key != nil {
			keys = append(keys, string(unquote(key)))
		}
	}
	appendTexts(out, keys)
}

// appendJSON spells value i of v. What JSON has no form for becomes a string, as a cast spells it.
func appendJSON(dst []byte, v *column.Vector, i int) (_ []byte, err error) {
	switch t := v.Type; {
	case v.IsNull(i) || t.Kind == column.Float && !isFinite(v.Floats[i]):
		return append(dst, "null"...), nil
	case t.Kind == column.Bool || isNumber(t):
		return appendText(dst, v, i), nil
	case t.Kind == column.List:
		dst = append(dst, '[')
		elems := v.Elems(i)
		for k := 0; k < elems.Len && err == nil; k++ {
			dst, err = appendJSON(append(dst, ","[:min(k, 1)]...), elems, k)
		}
		return append(dst, ']'), err
	case t.Kind == column.Struct:
		dst = append(dst, '{')
		for k := 0; k < len(t.Fields) && err == nil; k++ {
			dst, _ = appendGoJSON(append(dst, ","[:min(k, 1)]...), t.Fields[k].Name) // text cannot fail
			dst, err = appendJSON(append(dst, ':'), v.Children[k], i)
		}
		return append(dst, '}'), err
	case classOf(t) == otherClass:
		return appendGoJSON(dst, v.Objects[i])
	}
	return appendGoJSON(dst, string(appendText(nil, v, i)))
}

func appendGoJSON(dst []byte, x any) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(x)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}
