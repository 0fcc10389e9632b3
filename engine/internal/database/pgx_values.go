package database

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/json"
)

// A wireDecoder appends one value in PostgreSQL's binary form. Its error says what v cannot hold.
// pgx's own codecs allocate for each value, which would take most of a read's time.
type wireDecoder func(v *column.Vector, data []byte) error

var (
	errMalformed = errors.New("a value that the server has not sent in its type's form")
	errInfinite  = errors.New("the value infinity")
)

// postgresEpoch is 2000-01-01, in Unix seconds.
const postgresEpoch = 946_684_800

// wireType returns the type for one of the server's, or nil if that is best read as text.
func wireType(oid uint32, modifier int32) (*column.Type, wireDecoder) {
	switch oid {
	case pgtype.BoolOID:
		return column.BoolType, integer(1, appendWhole)
	case pgtype.Int2OID:
		return typeOf[int16](), integer(2, appendWhole)
	case pgtype.Int4OID:
		return typeOf[int32](), integer(4, appendWhole)
	case pgtype.Int8OID:
		return column.Int64Type, integer(8, appendWhole)
	case pgtype.OIDOID:
		return typeOf[uint32](), integer(4, func(v *column.Vector, x int64) error { return appendWhole(v, int64(uint32(x))) })
	case pgtype.Float4OID:
		return typeOf[float32](), integer(4, func(v *column.Vector, x int64) error {
			v.AppendFloat(float64(math.Float32frombits(uint32(x))))
			return nil
		})
	case pgtype.Float8OID:
		return column.Float64Type, integer(8, func(v *column.Vector, x int64) error {
			v.AppendFloat(math.Float64frombits(uint64(x)))
			return nil
		})
	case pgtype.NumericOID:
		if modifier < 4 {
			return column.AnyDecimalType, decodeNumeric
		}
		// The scale has 11 bits and a sign, so a negative one reads as too large.
		return decimalType(int((modifier-4)>>16), int((modifier-4)&0x7FF)), decodeNumeric
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID:
		return column.StringType, decodeText
	case pgtype.UUIDOID:
		return column.StringType, decodeUUID
	case pgtype.ByteaOID:
		return column.BytesType, decodeText
	case pgtype.JSONOID:
		return column.AnyType, decodeJSON
	case pgtype.JSONBOID:
		return column.AnyType, func(v *column.Vector, data []byte) error { return decodeJSON(v, data[min(1, len(data)):]) } // after a version
	case pgtype.DateOID:
		return column.DateType, integer(4, appendDays)
	case pgtype.TimestampOID:
		return column.DateTimeType, integer(8, appendMicros)
	case pgtype.TimestamptzOID:
		return column.TimeType, integer(8, appendMicros)
	case pgtype.TimeOID:
		return column.TimeOfDayType, integer(8, func(v *column.Vector, micros int64) error { return appendWhole(v, micros*1000) })
	case pgtype.IntervalOID:
		return column.DurationType, decodeInterval
	}
	return nil, nil
}

// integer returns the decoder of a value that is sent as a signed integer of so many bytes.
func integer(size int, add func(*column.Vector, int64) error) wireDecoder {
	return func(v *column.Vector, data []byte) error {
		switch {
		case len(data) != size:
			return errMalformed
		case size == 8:
			return add(v, int64(binary.BigEndian.Uint64(data)))
		case size == 4:
			return add(v, int64(int32(binary.BigEndian.Uint32(data))))
		case size == 2:
			return add(v, int64(int16(binary.BigEndian.Uint16(data))))
		}
		return add(v, int64(data[0]))
	}
}

func appendWhole(v *column.Vector, x int64) error {
	v.AppendInt(x)
	return nil
}

func appendDays(v *column.Vector, days int64) error {
	if days == math.MaxInt32 || days == math.MinInt32 {
		return errInfinite
	}
	v.AppendInstant(postgresEpoch+days*86_400, 0, nil)
	return nil
}

func appendMicros(v *column.Vector, micros int64) error {
	if micros == math.MaxInt64 || micros == math.MinInt64 {
		return errInfinite
	}
	t := time.UnixMicro(micros)
	v.AppendInstant(postgresEpoch+t.Unix(), int32(t.Nanosecond()), nil)
	return nil
}

func decodeText(v *column.Vector, data []byte) error {
	v.AppendBytes(data)
	return nil
}

func decodeUUID(v *column.Vector, data []byte) error {
	if len(data) != 16 {
		return errMalformed
	}
	v.AppendString(pgtype.UUID{Bytes: [16]byte(data), Valid: true}.String())
	return nil
}

func decodeJSON(v *column.Vector, data []byte) error {
	value, err := json.DecodeExactly(append([]byte(nil), data...))
	if err != nil {
		return fmt.Errorf("JSON that cannot be read (%w)", err)
	}
	v.AppendObject(value)
	return nil
}

// decodeInterval takes a day as 24 hours.
func decodeInterval(v *column.Vector, data []byte) error {
	if len(data) != 16 {
		return errMalformed
	}
	micros, days, months := int64(binary.BigEndian.Uint64(data)), int64(int32(binary.BigEndian.Uint32(data[8:]))), binary.BigEndian.Uint32(data[12:])
	if months != 0 {
		return errors.New("an interval of months or years, which is no fixed time.Duration")
	}
	if math.Abs(float64(micros))*1e3+math.Abs(float64(days))*86_400e9 >= math.MaxInt64 {
		return errors.New("an interval that is too long for a time.Duration")
	}
	return appendWhole(v, micros*1000+days*int64(24*time.Hour))
}

// decodeNumeric reads a count of digits, the weight of the first, a sign, a scale, and the digits, in base 10,000.
func decodeNumeric(v *column.Vector, data []byte) error {
	const negative = 0x4000
	word := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	if len(data) < 8 || len(data) != 8+2*word(0) {
		return errMalformed
	}
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	if sign != 0 && sign != negative {
		return errors.New("the value NaN or infinity, which no decimal holds")
	}
	tooLong := func() error { return fmt.Errorf("a number of more digits than %s holds", v.Type) }
	var coefficient decimal.Int128
	places := 0 // of coefficient, after the point
	for i := range count {
		digit, width := word(4+i), 4
		places = 4 * (i - weight)
		for i == count-1 && digit%10 == 0 && width > 1 {
			digit, width, places = digit/10, width-1, places-1
		}
		shifted, fits := coefficient.Mul(decimal.Pow10(width))
		coefficient, _ = shifted.Add(decimal.Widen(int64(digit))) // an overflow shows as too many digits
		if !fits || !coefficient.HasDigits(decimal.MaxDigits) {
			return tooLong()
		}
	}
	if places < 0 {
		var fits bool
		coefficient, fits = coefficient.Mul(decimal.Pow10(min(-places, decimal.MaxDigits)))
		if !fits || !coefficient.HasDigits(decimal.MaxDigits) {
			return tooLong()
		}
	}
	if places > decimal.MaxDigits {
		return tooLong()
	}
	if sign == negative {
		coefficient = coefficient.Neg()
	}
	d := decimal.Of(coefficient, max(places, 0))
	if padded, _, fits := decimal.Rescale(d, min(max(scale, places), decimal.MaxDigits)); fits {
		d = padded
	}
	if !v.AppendDecimal(d) {
		return tooLong()
	}
	return nil
}

// decodeArray reads the number of dimensions, a flag, a type, each dimension's length and start, and each element after its length.
func decodeArray(element wireDecoder) wireDecoder {
	return func(v *column.Vector, data []byte) error {
		if len(data) < 12 {
			return errMalformed
		}
		dimensions := binary.BigEndian.Uint32(data)
		if dimensions > 1 {
			return errors.New("an array of several dimensions")
		}
		count := 0
		for rest := data[min(12+8*int(dimensions), len(data)):]; len(rest) > 0; count++ {
			if len(rest) < 4 {
				return errMalformed
			}
			length := int(int32(binary.BigEndian.Uint32(rest)))
			rest = rest[4:]
			if length < 0 {
				v.Children[0].AppendNull()
				continue
			}
			if length > len(rest) {
				return errMalformed
			}
			if err := element(v.Children[0], rest[:length]); err != nil {
				return err
			}
			rest = rest[length:]
		}
		v.EndList(count)
		return nil
	}
}
