package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/plan"
)

// A JoinHint says how Flink would best run a join. The embedded engine takes from it which side to hold in memory.
type JoinHint int

// Flink's hints. First is the DataSet whose method is called.
const (
	OptimizerChooses JoinHint = iota
	BroadcastHashFirst
	BroadcastHashSecond
	RepartitionHashFirst
	RepartitionHashSecond
	RepartitionSortMerge
)

// A Join is two DataSets that wait for their keys: see [Join.On] and [Join.Where].
type Join struct {
	left, right *DataSet
	op          plan.Join
}

func (d *DataSet) join(kind plan.JoinKind, other *DataSet, hints []JoinHint) *Join {
	j := &Join{left: d, right: other, op: plan.Join{Kind: kind}}
	for _, hint := range hints {
		j.op.Broadcast = hint == BroadcastHashFirst || hint == BroadcastHashSecond
		switch hint {
		case BroadcastHashFirst, RepartitionHashFirst:
			j.op.Build = plan.LeftSide
		case BroadcastHashSecond, RepartitionHashSecond:
			j.op.Build = plan.RightSide
		}
	}
	keepsLeft := j.op.MayLack(1) || kind == plan.Semi || kind == plan.Anti
	if j.op.Broadcast && (j.op.Build == plan.LeftSide && keepsLeft || j.op.Build == plan.RightSide && j.op.MayLack(0)) {
		j.left = d.fail(string(kind), errors.New("a side whose rows are kept cannot be broadcast: use a Repartition hint, or none"))
	}
	return j
}

// Join pairs the records of d and other that have equal keys. Missing keys match nothing.
func (d *DataSet) Join(other *DataSet, hint ...JoinHint) *Join {
	return d.join(plan.Inner, other, hint)
}

// JoinWithTiny is [DataSet.Join] where other is much the smaller.
func (d *DataSet) JoinWithTiny(other *DataSet) *Join { return d.Join(other, BroadcastHashSecond) }

// JoinWithHuge is [DataSet.Join] where other is much the larger.
func (d *DataSet) JoinWithHuge(other *DataSet) *Join { return d.Join(other, BroadcastHashFirst) }

// LeftOuterJoin is [DataSet.Join] that also keeps d's unmatched records.
func (d *DataSet) LeftOuterJoin(other *DataSet, hint ...JoinHint) *Join {
	return d.join(plan.LeftOuter, other, hint)
}

// RightOuterJoin is [DataSet.Join] that also keeps other's unmatched records.
func (d *DataSet) RightOuterJoin(other *DataSet, hint ...JoinHint) *Join {
	return d.join(plan.RightOuter, other, hint)
}

// FullOuterJoin is [DataSet.Join] that also keeps the unmatched records of both.
func (d *DataSet) FullOuterJoin(other *DataSet, hint ...JoinHint) *Join {
	return d.join(plan.FullOuter, other, hint)
}

// SemiJoin keeps, once, each of d's records that has a match in other.
func (d *DataSet) SemiJoin(other *DataSet, hint ...JoinHint) *Join {
	return d.join(plan.Semi, other, hint)
}

// AntiJoin keeps each of d's records that has no match in other.
func (d *DataSet) AntiJoin(other *DataSet, hint ...JoinHint) *Join {
	return d.join(plan.Anti, other, hint)
}

// Err returns the first mistake made in building the join.
func (j *Join) Err() error { return firstError(j.left.Err(), j.right.Err()) }

// String says what the join lacks.
func (j *Join) String() string {
	return string(j.op.Kind) + " without keys: call On, or Where and EqualTo"
}

func firstError(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// On joins by columns that both sides have. It gives the left columns and then the
// right, with each key once. A right column whose name is taken gains _right.
func (j *Join) On(columns ...string) *DataSet { return j.Where(columns).EqualTo(columns).Columns() }

// Where gives the left key: column names or a function.
func (j *Join) Where(key ...any) *JoinWhere {
	half := &JoinWhere{*j}
	half.join.left, half.join.op.Keys[0] = j.left.checkedKey(string(j.op.Kind), "left", key)
	return half
}

// checkedKey is keyed for one side of two, with the columns checked at once.
func (d *DataSet) checkedKey(call, side string, key []any) (*DataSet, []string) {
	keyed, columns := d.keyed(call, key)
	if checked := keyed.apply(plan.Grouped{Call: call + ": " + side + " side", Keys: columns}); checked.Err() != nil {
		return checked, nil
	}
	return keyed, columns
}

// A JoinWhere is a join that waits for its right key.
type JoinWhere struct{ join Join }

// Err returns the first mistake made in building the join.
func (w *JoinWhere) Err() error { return w.join.Err() }

// String says what the join lacks.
func (w *JoinWhere) String() string {
	return string(w.join.op.Kind) + " without a right key: call EqualTo"
}

// EqualTo gives the right key: column names or a function. Numbers of different types match by value.
func (w *JoinWhere) EqualTo(key ...any) *KeyedJoin {
	j := w.join
	j.right, j.op.Keys[1] = j.right.checkedKey(string(j.op.Kind), "right", key)
	return &KeyedJoin{j}
}

// A KeyedJoin is a join that waits for its output: see [KeyedJoin.With] and [KeyedJoin.Columns].
type KeyedJoin struct{ join Join }

// Err returns the first mistake made in building the join.
func (k *KeyedJoin) Err() error { return k.Columns().Err() }

// String says what the join lacks.
func (k *KeyedJoin) String() string {
	return string(k.join.op.Kind) + " without an output: call Columns or With"
}

// Columns gives the output of [Join.On]. Keys whose names differ are both kept.
func (k *KeyedJoin) Columns() *DataSet { return k.join.left.apply(k.join.op, k.join.right) }

// With makes records of each pair. A side that may be absent is a pointer, which is then nil.
// For SemiJoin and AntiJoin, f takes the left record alone.
//
//	f: func(l L, r R) U
//	f: func(l L, r R, emit func(U))
func (k *KeyedJoin) With(f any, broadcasts ...any) *DataSet {
	op := k.join.op
	if op.Kind == plan.Semi || op.Kind == plan.Anti {
		return k.Columns().Map(f, broadcasts...)
	}
	op.Pairs = true
	return k.join.left.apply(op, k.join.right).call(plan.Call{Mode: plan.With, Owner: string(op.Kind)}, f, broadcasts)
}

// Cross pairs each of d's records with each of other's, which should be the smaller. Without
// a function it gives the columns of both. DataSets after the function are broadcast to it.
//
//	f: func(l L, r R) U
//	f: func(l L, r R, emit func(U))
func (d *DataSet) Cross(other *DataSet, f ...any) *DataSet {
	if len(f) == 0 {
		return d.apply(plan.Cross{}, other)
	}
	return d.apply(plan.Cross{Pairs: true}, other).call(plan.Call{Mode: plan.With, Owner: "Cross"}, f[0], f[1:])
}

// A CoGroup is two DataSets that wait for their keys: see [CoGroup.On] and [CoGroup.Where].
type CoGroup struct {
	sides [2]*DataSet
	op    plan.CoGroup
}

// CoGroup brings together the records of d and other that have equal keys, for one call of a function.
func (d *DataSet) CoGroup(other *DataSet) *CoGroup { return &CoGroup{sides: [2]*DataSet{d, other}} }

// Err returns the first mistake made in building the CoGroup.
func (c *CoGroup) Err() error { return firstError(c.sides[0].Err(), c.sides[1].Err()) }

// String says what the CoGroup lacks.
func (c *CoGroup) String() string { return "CoGroup without keys: call On, or Where and EqualTo" }

// On keys both sides by columns that both have.
func (c *CoGroup) On(columns ...string) *KeyedCoGroup { return c.Where(columns).EqualTo(columns) }

// Where gives the left key: column names or a function.
func (c *CoGroup) Where(key ...any) *CoGroupWhere {
	half := &CoGroupWhere{*c}
	half.group.sides[0], half.group.op.Keys[0] = c.sides[0].checkedKey("CoGroup", "left", key)
	return half
}

// A CoGroupWhere is a CoGroup that waits for its right key.
type CoGroupWhere struct{ group CoGroup }

// Err returns the first mistake made in building the CoGroup.
func (w *CoGroupWhere) Err() error { return w.group.Err() }

// String says what the CoGroup lacks.
func (w *CoGroupWhere) String() string { return "CoGroup without a right key: call EqualTo" }

// EqualTo gives the right key: column names or a function.
func (w *CoGroupWhere) EqualTo(key ...any) *KeyedCoGroup {
	c := w.group
	c.sides[1], c.op.Keys[1] = c.sides[1].checkedKey("CoGroup", "right", key)
	return &KeyedCoGroup{c}
}

// A KeyedCoGroup is a CoGroup that waits for its function.
type KeyedCoGroup struct{ group CoGroup }

// Err returns the first mistake made in building the CoGroup.
func (k *KeyedCoGroup) Err() error { return k.group.Err() }

// String says what the CoGroup lacks.
func (k *KeyedCoGroup) String() string { return "CoGroup without a function: call With" }

// SortFirstGroup orders the left records of each key, by keys such as "At desc".
func (k *KeyedCoGroup) SortFirstGroup(keys ...string) *KeyedCoGroup { return k.sort(0, "First", keys) }

// SortSecondGroup orders the right records of each key.
func (k *KeyedCoGroup) SortSecondGroup(keys ...string) *KeyedCoGroup {
	return k.sort(1, "Second", keys)
}

func (k *KeyedCoGroup) sort(side int, which string, keys []string) *KeyedCoGroup {
	c := k.group
	c.op.Order[side] = slices.Concat(c.op.Order[side], keys)
	if checked := c.sides[side].apply(plan.Grouped{Call: fmt.Sprintf("Sort%sGroup", which), Order: keys}); checked.Err() != nil {
		c.sides[side] = checked
	}
	return &KeyedCoGroup{c}
}

// With calls f once for each key of either side. One of the slices may be empty.
//
//	f: func(l []L, r []R) U
//	f: func(l []L, r []R, emit func(U))
func (k *KeyedCoGroup) With(f any, broadcasts ...any) *DataSet {
	op := k.group.op
	return k.group.sides[0].withFunction(f, broadcasts, func(f plan.Function) plan.Op {
		op.Function = f
		return op
	}, k.group.sides[1])
}
