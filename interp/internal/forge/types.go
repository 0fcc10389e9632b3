package forge

import (
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"
)

// A Spec describes a type before its contents are known.
type Spec struct {
	// Text is what %T prints, such as "main.Trip".
	Text string
	// PkgPath is the declaring package, or empty for a type without a name.
	PkgPath string
	// Layout has the type's kind, size, pointers and equality. It may stand
	// anything for what the type points to, which is what lets a type refer to itself.
	Layout reflect.Type
	// Methods and PointerMethods count the method sets of T and *T.
	Methods, PointerMethods int
}

// A Draft is a type under construction. Its Type may be used in other types at
// once, and for values after [Draft.Fill] and [Draft.SetMethods].
type Draft struct {
	Type    reflect.Type
	Pointer reflect.Type
}

var hashes atomic.Uint32

// NewDraft starts a type that is distinct from every other.
func NewDraft(spec Spec) *Draft {
	h := allocate(spec.Layout, spec.Text, spec.PkgPath, spec.Methods)
	if spec.PkgPath != "" {
		h.flags |= flagNamed
	}
	p := allocate(reflect.TypeFor[*byte](), "*"+spec.Text, spec.PkgPath, spec.PointerMethods)
	(*pointerDescriptor)(unsafe.Pointer(p)).elem = h
	h.ptrToThis = offsetOf(unsafe.Pointer(p))
	d := &Draft{Type: typeOf(h), Pointer: typeOf(p)}
	d.Fill(spec.Layout)
	return d
}

// parameterBytes gives the size of the list that follows a function's descriptor.
func parameterBytes(t reflect.Type) uintptr {
	if t.Kind() != reflect.Func {
		return 0
	}
	return uintptr(t.NumIn()+t.NumOut()) * word
}

func allocate(layout reflect.Type, text, pkgPath string, methods int) *header {
	size := descriptorSize(layout.Kind())
	methodsAt := unsafe.Sizeof(uncommon{}) + parameterBytes(layout)
	memory := make([]uint64, (size+methodsAt+uintptr(methods)*unsafe.Sizeof(methodEntry{}))/8+1)
	keep(memory, layout)

	h := (*header)(unsafe.Pointer(&memory[0]))
	*h = *headerOf(layout)
	h.flags = h.flags&^(flagExtraStar|flagNamed) | flagUncommon
	h.hash = hashes.Add(1) * 0x9e3779b1
	h.str = nameOffset(text, "", 0)
	h.ptrToThis = 0
	*(*uncommon)(unsafe.Add(unsafe.Pointer(h), size)) = uncommon{pkgPath: nameOffset(pkgPath, "", 0), offset: uint32(methodsAt)}
	return h
}

// Fill gives the type the elements, fields or parameters of underlying.
// An interface is filled by [Draft.FillInterface].
func (d *Draft) Fill(underlying reflect.Type) {
	keep(underlying)
	to, from := unsafe.Pointer(headerOf(d.Type)), unsafe.Pointer(headerOf(underlying))
	if underlying.Kind() == reflect.Interface {
		if underlying.NumMethod() > 0 { // Until it is filled, it must look like one with methods.
			d.FillInterface([]Method{{Name: "Pending", Type: reflect.TypeFor[func()]()}})
		}
		return
	}
	if underlying.Kind() == reflect.Array {
		headerOf(d.Type).equal = headerOf(underlying).equal
	}
	start, size := unsafe.Sizeof(header{}), descriptorSize(underlying.Kind())
	if size > start {
		copyBytes(unsafe.Add(to, start), unsafe.Add(from, start), size-start)
	}
	if n := parameterBytes(underlying); n > 0 {
		parameters := unsafe.Add(from, size)
		if headerOf(underlying).flags&flagUncommon != 0 {
			parameters = unsafe.Add(parameters, unsafe.Sizeof(uncommon{}))
		}
		copyBytes(unsafe.Add(to, size+unsafe.Sizeof(uncommon{})), parameters, n)
	}
}

func copyBytes(to, from unsafe.Pointer, n uintptr) {
	copy(unsafe.Slice((*byte)(to), n), unsafe.Slice((*byte)(from), n))
}

// FillInterface gives an interface type its methods.
func (d *Draft) FillInterface(methods []Method) {
	entries := make([]interfaceEntry, len(methods))
	for i, m := range sorted(methods) {
		entries[i] = interfaceEntry{m.nameOffset(), offsetOf(unsafe.Pointer(headerOf(m.Type)))}
	}
	keep(entries)
	(*interfaceDescriptor)(unsafe.Pointer(headerOf(d.Type))).methods = entries
}

// FillStruct gives a struct type its fields. Unlike reflect.StructOf, it takes
// any embedded, lower-case or blank field.
func (d *Draft) FillStruct(fields []reflect.StructField) {
	s := (*structDescriptor)(unsafe.Pointer(headerOf(d.Type)))
	entries := make([]fieldEntry, len(fields))
	var compared []fieldEntry
	for i, f := range fields {
		var flags byte
		if token.IsExported(f.Name) {
			flags |= nameExported
		} else {
			s.pkgPath = encodeName(f.PkgPath, "", "", 0)
		}
		if f.Anonymous {
			flags |= nameEmbedded
		}
		keep(f.Type)
		entries[i] = fieldEntry{encodeName(f.Name, string(f.Tag), "", flags), headerOf(f.Type), s.fields[i].offset}
		if f.Name != "_" {
			compared = append(compared, entries[i])
		}
	}
	keep(entries)
	s.fields = entries
	if s.equal != nil && len(compared) < len(entries) {
		s.flags &^= flagRegularMemory
	}
	if s.equal != nil {
		equal := func(a, b unsafe.Pointer) bool {
			for _, f := range compared {
				if !f.typ.equal(unsafe.Add(a, f.offset), unsafe.Add(b, f.offset)) {
					return false
				}
			}
			return true
		}
		keep(equal)
		s.equal = equal
	}
}

// StructText spells an unnamed struct type as %T does.
func StructText(fields []reflect.StructField) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = f.Type.String()
		if !f.Anonymous {
			parts[i] = f.Name + " " + parts[i]
		}
		if f.Tag != "" {
			parts[i] += " " + strconv.Quote(string(f.Tag))
		}
	}
	return "struct { " + strings.Join(parts, "; ") + " }"
}

// InterfaceText spells an unnamed interface type as %T does.
func InterfaceText(methods []Method) string {
	parts := make([]string, len(methods))
	for i, m := range sorted(methods) {
		parts[i] = m.Name + strings.TrimPrefix(m.Type.String(), "func")
		if !token.IsExported(m.Name) {
			parts[i] = m.PkgPath + "." + parts[i]
		}
	}
	return "interface { " + strings.Join(parts, "; ") + " }"
}

//go:linkname typesByString reflect.typesByString
func typesByString(text string) []*header

// Compiled finds a type of this program by what %T prints for it and by the path of
// the package that declares it, or what it points to. It gives nil if there is none.
func Compiled(text, pkgPath string) reflect.Type {
	for _, h := range slices.Concat(typesByString(text), typesByString("*"+text)) {
		t := typeOf(h)
		if t.String() != text {
			t = t.Elem()
		}
		if DeclaringPackage(t) == pkgPath {
			return t
		}
	}
	return nil
}

// DeclaringPackage gives the path of the package of t, or of what t is a pointer to or a slice of.
func DeclaringPackage(t reflect.Type) string {
	for t.Name() == "" && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	return t.PkgPath()
}
