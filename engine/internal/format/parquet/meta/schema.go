package meta

import (
	"slices"
	"time"
)

// A Type says how values are stored. It is also called the physical type.
type Type int

// The types.
const (
	Group Type = iota - 1 // an element that has none
	Boolean
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedLenByteArray
)

// Repetition says how many values an element has.
type Repetition int

// The repetitions.
const (
	Required Repetition = iota
	Optional
	Repeated
)

// A Meaning is a kind of logical type. It has the number of its field in the format's union.
type Meaning int

// The meanings.
const (
	None      Meaning = 0
	String    Meaning = 1
	Map       Meaning = 2
	List      Meaning = 3
	Enum      Meaning = 4
	Decimal   Meaning = 5
	Date      Meaning = 6
	Time      Meaning = 7
	Timestamp Meaning = 8
	Interval  Meaning = 9
	Integer   Meaning = 10
	Null      Meaning = 11
	JSON      Meaning = 12
	BSON      Meaning = 13
	UUID      Meaning = 14
	Float16   Meaning = 15
	Variant   Meaning = 16
	Geometry  Meaning = 17
	Geography Meaning = 18
	Unknown   Meaning = -1
)

// A Logical type says what stored values mean.
type Logical struct {
	Meaning          Meaning
	Precision, Scale int           // of a Decimal
	Unit             time.Duration // of a Time or Timestamp
	Adjusted         bool          // of those too: it is in UTC
	// Older says that only the older annotation names the Timestamp. The format and Arrow then
	// take it to be in UTC, and DuckDB takes it to have no zone.
	Older  bool
	Bits   int // of an Integer
	Signed bool
}

// An Element is a node of the schema, which lists its tree depth first.
type Element struct {
	Name       string
	Type       Type
	Length     int // of a FixedLenByteArray
	Repetition Repetition
	Children   int
	Logical
}

// converted lists the older annotations, the format's ConvertedType, by number.
var converted = [...]Logical{
	{Meaning: String}, {Meaning: Map}, {Meaning: Map}, {Meaning: List}, {Meaning: Enum}, {Meaning: Decimal}, {Meaning: Date},
	{Meaning: Time, Unit: time.Millisecond}, {Meaning: Time, Unit: time.Microsecond},
	{Meaning: Timestamp, Unit: time.Millisecond, Adjusted: true, Older: true}, {Meaning: Timestamp, Unit: time.Microsecond, Adjusted: true, Older: true},
	{Meaning: Integer, Bits: 8}, {Meaning: Integer, Bits: 16}, {Meaning: Integer, Bits: 32}, {Meaning: Integer, Bits: 64},
	{Meaning: Integer, Bits: 8, Signed: true}, {Meaning: Integer, Bits: 16, Signed: true},
	{Meaning: Integer, Bits: 32, Signed: true}, {Meaning: Integer, Bits: 64, Signed: true},
	{Meaning: JSON}, {Meaning: BSON}, {Meaning: Interval},
}

// units has the units of time, by the number of their field.
var units = [...]time.Duration{1: time.Millisecond, 2: time.Microsecond, 3: time.Nanosecond}

func (el *Element) read(d *decoder) {
	el.Type = Group
	var older Logical
	var precision, scale int
	for f := d.fields(); f.next(); {
		switch f.id {
		case 1:
			el.Type = Type(f.int())
		case 2:
			el.Length = f.int()
		case 3:
			el.Repetition = Repetition(f.int())
		case 4:
			el.Name = string(f.binary())
		case 5:
			el.Children = f.int()
		case 6:
			older.Meaning = Unknown
			if n := f.int(); n >= 0 && n < len(converted) {
				older = converted[n]
			}
		case 7:
			scale = f.int()
		case 8:
			precision = f.int()
		case 10:
			for union := f.inner(); union.next(); {
				el.Meaning = Meaning(union.id)
				el.readParameters(union.inner())
			}
		}
	}
	if older.Meaning == Decimal {
		older.Precision, older.Scale = precision, scale
	}
	if el.Meaning == None {
		el.Logical = older
	}
}

func (l *Logical) readParameters(f fields) {
	timed := l.Meaning == Time || l.Meaning == Timestamp
	for f.next() {
		switch {
		case l.Meaning == Decimal && f.id == 1:
			l.Scale = f.int()
		case l.Meaning == Decimal && f.id == 2:
			l.Precision = f.int()
		case l.Meaning == Integer && f.id == 1:
			l.Bits = f.int()
		case l.Meaning == Integer && f.id == 2:
			l.Signed = f.bool()
		case timed && f.id == 1:
			l.Adjusted = f.bool()
		case timed && f.id == 2:
			for union := f.inner(); union.next(); {
				if union.id > 0 && union.id < len(units) {
					l.Unit = units[union.id]
				}
			}
		}
	}
}

func (el *Element) write(e *encoder) {
	if el.Type != Group {
		e.int(1, int(el.Type))
	}
	if el.Type == FixedLenByteArray {
		e.int(2, el.Length)
	}
	e.int(3, int(el.Repetition))
	e.binary(4, []byte(el.Name))
	if el.Type == Group {
		e.int(5, el.Children)
	}
	if el.Meaning == None {
		return
	}
	older := slices.IndexFunc(converted[:], func(l Logical) bool {
		return l.Meaning == el.Meaning && l.Unit == el.Unit && l.Bits == el.Bits && l.Signed == el.Signed
	})
	if older >= 0 {
		e.int(6, older)
	}
	if older >= 0 && el.Older {
		return
	}
	if el.Meaning == Decimal {
		e.int(7, el.Scale)
		e.int(8, el.Precision)
	}
	e.inner(10, func() { e.inner(int(el.Meaning), func() { el.writeParameters(e) }) })
}

func (l *Logical) writeParameters(e *encoder) {
	switch l.Meaning {
	case Decimal:
		e.int(1, l.Scale)
		e.int(2, l.Precision)
	case Integer:
		e.field(1, wireByte)
		e.out = append(e.out, byte(l.Bits))
		e.bool(2, l.Signed)
	case Time, Timestamp:
		e.bool(1, l.Adjusted)
		for id, unit := range units {
			if unit == l.Unit {
				e.inner(2, func() { e.inner(id, func() {}) })
			}
		}
	}
}
