package codec_test

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/optest"
)

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(20) {
		rows := optest.Rows(rand.New(rand.NewPCG(seed, 0)), int(seed*seed)+1)
		data, err := codec.New(optest.Schema, nil).Append(nil, optest.Batch(t, optest.Schema, rows).Slice(1, len(rows)))
		if err != nil {
			t.Fatal(err)
		}
		elsewhere := codec.New(optest.Schema, nil)
		b, err := elsewhere.Decode(data)
		if err != nil {
			t.Fatal(err)
		}
		optest.Equal(t, optest.Values(b), rows[1:])
		if _, err := elsewhere.Decode(data[:len(data)/2]); err == nil {
			t.Error("half of the data was accepted")
		}
	}
}

func roundTrip[T any](registry *codec.Registry, x T) (any, error) {
	v := column.Load(column.SlotsOf(reflect.ValueOf([]T{x})), 1)
	c := codec.New(column.Schema{{Name: "v", Type: v.Type}}, registry)
	data, err := c.Append(nil, &column.Batch{Len: 1, Cols: []*column.Vector{v}})
	if err != nil {
		return nil, err
	}
	b, err := c.Decode(data)
	if err != nil {
		return nil, err
	}
	return b.Cols[0].Value(0), nil
}

type tree struct {
	label    string
	Children []*tree
}

func TestAnyGoValue(t *testing.T) {
	for _, x := range []any{
		tree{"a", []*tree{{label: "b"}, nil}}, map[[2]int8]complex128{{1, -1}: 2i}, big.NewInt(-5),
		netip.MustParseAddr("192.0.2.1"), errors.New("failed"), []any{nil, time.Unix(1, 2).UTC(), uint8(3)},
	} {
		if got, err := roundTrip(nil, x); err != nil || !reflect.DeepEqual(got, x) {
			t.Errorf("%T: got %v, %v", x, got, err)
		}
	}
}

func TestZoneKeepsItsRules(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Skip(err)
	}
	got, err := roundTrip(nil, time.Date(2025, 1, 1, 0, 0, 0, 0, zone))
	if err != nil || got.(time.Time).AddDate(0, 6, 0).Format("MST") != "CEST" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWhatCannotBeEncodedIsNamed(t *testing.T) {
	loop := &tree{}
	loop.Children = []*tree{loop}
	for want, x := range map[string]any{"chan int": make(chan int), "os.File": os.Stdin, "refers to itself": loop} {
		if _, err := roundTrip(nil, x); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "RegisterType") {
			t.Errorf("got %v, want it to name %s", err, want)
		}
	}
}

func TestRegisteredCodecIsUsed(t *testing.T) {
	type greeter struct{ Greet func() string }
	var registry codec.Registry
	registry.Register(reflect.TypeFor[*greeter](),
		func(x any) ([]byte, error) { return []byte(x.(*greeter).Greet()), nil },
		func(data []byte) (any, error) { return &greeter{func() string { return string(data) }}, nil })
	got, err := roundTrip(&registry, []*greeter{nil, {func() string { return "hello" }}})
	if err != nil || got.([]*greeter)[0] != nil || got.([]*greeter)[1].Greet() != "hello" {
		t.Errorf("got %v, %v", got, err)
	}
}
