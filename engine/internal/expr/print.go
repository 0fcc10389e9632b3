package expr

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// precedence has the operators, from loose to tight.
var precedence = map[string]int{
	"or": 1, "and": 2, "not": 3, "is null": 4, "is not distinct from": 4,
	"=": 5, "<>": 5, "<": 5, "<=": 5, ">": 5, ">=": 5, "in": 5, "like": 5, "ilike": 5, "glob": 5,
	"||": 6, "&": 6, "|": 6, "<<": 6, ">>": 6, "+": 7, "-": 7, "*": 8, "/": 8, "//": 8, "%": 8, "negate": 9, "~": 9,
}

const tightest = 10

// String spells e as SQL. It leaves out casts that change no value.
func (e *Expr) String() string {
	var p printer
	p.print(e, 0)
	return p.String()
}

// brief is String, cut short for a message.
func (e *Expr) brief() string {
	const most = 120
	text := e.String()
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}

type printer struct{ strings.Builder }

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

// print puts e in parentheses if its operator is looser than the given level.
func (p *printer) print(e *Expr, level int) {
	switch {
	case e.Kind == ColumnRef:
		p.write(quoteName(e.Name))
	case e.Kind == Constant:
		p.value(e.Value, 0)
	case e.Kind == GoCall:
		p.call(e.Name, e.Args)
	case strings.HasPrefix(e.Name, goPrefix):
		p.goFunction(e, level)
	case isImplicit(e):
		p.print(e.Args[0], level)
	case precedence[e.Name] == 0 || len(e.Args) == 3 && precedence[e.Name] == precedence["like"]:
		p.function(e)
	case precedence[e.Name] < level:
		p.write("(")
		p.operator(e)
		p.write(")")
	default:
		p.operator(e)
	}
}

// goFunction spells a function that has Go's meaning. Its operators bind as SQL's do.
func (p *printer) goFunction(e *Expr, level int) {
	plain := e.withArgs(e.Args...)
	plain.Name = strings.TrimPrefix(e.Name, goPrefix)
	switch plain.Name {
	case "narrow":
		p.print(e.Args[0], level)
	case "convert":
		p.call(column.GoName(e.Type.Go), e.Args)
	case "inexact":
		p.call("inexact_as_"+e.Args[1].Type.String(), e.Args[:1])
	case "^":
		p.call("xor", e.Args)
	case "&^":
		p.call("and_not", e.Args)
	default:
		p.print(plain, level)
	}
}

func isImplicit(e *Expr) bool {
	if (e.is("cast") || e.is("convert")) && e.Type.Kind == column.Float && !isFloat32(e.Type) {
		return isNumber(e.Args[0].Type)
	}
	return e.is("blank") || e.is("checked") || e.is("as") || (e.is("cast") || e.is("convert")) && isLossless(e.Args[0].Type, e.Type)
}

func (p *printer) operator(e *Expr) {
	level, x := precedence[e.Name], e.Args[0]
	switch {
	case e.is("not") && x.is("is null"):
		p.print(x.Args[0], precedence[x.Name]+1)
		p.write(" is not null")
	case e.is("not"):
		p.write("not ")
		p.print(x, level)
	case e.is("negate") || e.is("~"):
		p.write(strings.Replace(e.Name, "negate", "-", 1))
		p.print(x, tightest)
	case e.is("is null"):
		p.print(x, level+1)
		p.write(" is null")
	case e.is("in"):
		p.print(x, level+1)
		p.write(" in (")
		p.values(e.Args[1].Value.Elems(0))
		p.write(")")
	default:
		p.print(x, level+int(bit(level == precedence["="])))
		for _, y := range e.Args[1:] {
			p.write(" ", e.Name, " ")
			p.print(y, level+1)
		}
	}
}

func (p *printer) function(e *Expr) {
	switch e.Name {
	case "cast", "try_cast", "convert":
		p.write(e.Name, "(")
		p.print(e.Args[0], 0)
		p.write(" as ", sqlTypeName(e.Type), ")")
	case "case":
		p.write("case")
		last := len(e.Args) - 1
		for i, a := range e.Args[:last] {
			p.write([...]string{" when ", " then "}[i%2])
			p.print(a, 0)
		}
		if !e.Args[last].IsNullConstant() {
			p.write(" else ")
			p.print(e.Args[last], 0)
		}
		p.write(" end")
	case "field":
		p.print(e.Args[0], tightest)
		p.write(".", quoteName(e.Args[0].Type.Fields[e.Args[1].Value.Ints[0]].Name))
	case "struct":
		p.write("{")
		for k, f := range e.Type.Fields {
			p.separate(k)
			p.write(quoteText(f.Name), ": ")
			p.print(e.Args[1+k], 0)
		}
		p.write("}")
	case "share":
		p.write("(")
		p.print(e.Args[1], 0)
		p.write(" with it = ")
		p.print(e.Args[0], 0)
		p.write(")")
	case "list_transform", "list_filter":
		p.write(e.Name, "(")
		p.print(e.Args[0], 0)
		p.write(", lambda ", strings.Join(e.parameterNames(), ", "), ": ")
		p.print(e.Args[2], 0)
		p.write(")")
	case lambdaParameter:
		p.write(quoteName(e.parameterName()))
	case "shared value":
		p.write("it")
	default:
		p.call(e.Name, e.Args)
	}
}

func (p *printer) call(name string, args []*Expr) {
	p.write(name, "(")
	for i, a := range args {
		p.separate(i)
		p.print(a, 0)
	}
	p.write(")")
}

func (p *printer) separate(i int) {
	if i > 0 {
		p.write(", ")
	}
}

func (p *printer) values(v *column.Vector) {
	const most = 20
	for i := range min(v.Len, most) {
		p.separate(i)
		p.value(v, i)
	}
	if v.Len > most {
		p.write(", ...")
	}
}

func (p *printer) value(v *column.Vector, i int) {
	if v.IsNull(i) {
		p.write("null")
		return
	}
	if v.Type.Kind == column.List {
		p.write("[")
		p.values(v.Elems(i))
		p.write("]")
		return
	}
	text := string(appendText(nil, v, i))
	switch classOf(v.Type) {
	case boolClass, integerClass, decimalClass, floatClass, structClass:
		p.write(text)
	case timeClass, clockClass, durationClass, intervalClass:
		p.write(sqlTypeName(v.Type), " ", quoteText(text))
	default:
		p.write(quoteText(text))
	}
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\pN_]*$`) })

func quoteName(name string) string {
	if plainName().MatchString(name) && !syntax.IsReserved(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func quoteText(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

var sqlTypeNames = map[string]string{
	"bool": "boolean", "int8": "tinyint", "int16": "smallint", "int32": "integer", "int64": "bigint", "int": "bigint",
	"uint8": "utinyint", "uint16": "usmallint", "uint32": "uinteger", "uint64": "ubigint", "float32": "float", "float64": "double",
	"string": "varchar", "[]byte": "blob", "datetime": "timestamp", "time.Time": "timestamptz", "time.Duration": "duration",
}

func sqlTypeName(t *column.Type) string {
	switch classOf(t) {
	case clockClass:
		return "time"
	case listClass:
		return sqlTypeName(t.Elem) + "[]"
	}
	if name, ok := sqlTypeNames[t.String()]; ok {
		return name
	}
	return t.String()
}
