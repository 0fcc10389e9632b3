package effects

import (
	"go/token"
	"go/types"
	"regexp"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/lower"
)

// Hooks holds the library packages to which a cell has handed code for keeping, as in log.SetOutput(w)
// or http.DefaultClient.Transport = t. Any later call of such a package may run that code.
type Hooks map[string]bool

var keepsArgument = regexp.MustCompile(`^(Set|Register|Handle|Add|Use|On)`)

// Note adds the packages that a cell hands code to.
func (h Hooks) Note(program *lower.Program) {
	for _, code := range program.Codes {
		fn := lower.OriginOf(code)
		for _, block := range fn.SSA.Blocks {
			for _, in := range block.Instrs {
				h.noteInstruction(fn, in)
			}
		}
	}
}

func (h Hooks) noteInstruction(fn *lower.Function, in ssa.Instruction) {
	var keeper *types.Package
	var kept []ssa.Value
	switch in := in.(type) {
	case *ssa.Store:
		keeper, kept = libraryOwner(fn, in.Addr), []ssa.Value{in.Val}
	case *ssa.MapUpdate:
		keeper, kept = libraryOwner(fn, in.Map), []ssa.Value{in.Value}
	case *ssa.Call:
		callee := in.Call.StaticCallee()
		if callee == nil || fn.Funcs[callee] != nil || !keepsArgument.MatchString(callee.Name()) {
			return
		}
		keeper, kept = lower.Declaration(callee).Pkg(), in.Call.Args
		if callee.Signature.Recv() != nil {
			keeper, kept = libraryOwner(fn, kept[0]), kept[1:]
		}
	}
	for _, v := range kept {
		if keeper != nil && mayBeSessionCode(fn, v) {
			h[family(keeper.Path())] = true
		}
	}
}

// family gives one name to packages that share their state.
func family(path string) string { return strings.TrimSuffix(path, "/slog") }

// libraryOwner gives the library whose own variable an address leads into, or nil.
func libraryOwner(fn *lower.Function, address ssa.Value) *types.Package {
	switch v := address.(type) {
	case *ssa.Global:
		if fn.Unit.Decl(v.Object()) == nil && v.Object() != nil {
			return v.Object().Pkg()
		}
	case *ssa.FieldAddr:
		return libraryOwner(fn, v.X)
	case *ssa.IndexAddr:
		return libraryOwner(fn, v.X)
	case *ssa.Lookup:
		return libraryOwner(fn, v.X)
	case *ssa.TypeAssert:
		return libraryOwner(fn, v.X)
	case *ssa.UnOp:
		if v.Op == token.MUL {
			return libraryOwner(fn, v.X)
		}
	case *ssa.Call:
		if callee := v.Call.StaticCallee(); callee != nil && fn.Funcs[callee] == nil && callee.Name() == "Default" {
			return lower.Declaration(callee).Pkg()
		}
	}
	return nil
}

// mayBeSessionCode leaves out plain data, files, and a library's own variables, such as io.Discard.
func mayBeSessionCode(fn *lower.Function, v ssa.Value) bool {
	if boxed, ok := v.(*ssa.MakeInterface); ok && boxed.X.Type().String() == "*os.File" {
		return false
	}
	if _, isNil := v.(*ssa.Const); isNil || libraryOwner(fn, v) != nil {
		return false
	}
	if wanted, ok := v.Type().Underlying().(*types.Interface); ok && wanted.Empty() {
		return false
	}
	return holds(v.Type(), isCode)
}
