package engine

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/engine/internal/build"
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
	name        string
	call        build.Join
	named       lookUps
}

func (d *DataSet) join(kind plan.JoinKind, other *DataSet, hints []JoinHint) *Join {
	j := &Join{left: d, right: other, name: string(kind)}
	op := &j.call.Op
	op.Kind = kind
	for _, hint := range hints {
		op.Broadcast = hint == BroadcastHashFirst || hint == BroadcastHashSecond
		switch hint {
		case BroadcastHashFirst, RepartitionHashFirst:
			op.Build = plan.LeftSide
		case BroadcastHashSecond, RepartitionHashSecond:
			op.Build = plan.RightSide
		}
	}
	op.Hinted = op.Build != plan.EitherSide
	if op.Broadcast && (op.Preserves(op.BuildInput()) || op.Tests() && op.Build == plan.LeftSide) {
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

// AsOfJoin gives each of d's records with the latest of other's that is at or before it in a column that both have, or
// with missing values if there is none. An inequality such as "at > quoted_at" may stand for the column. On may be empty.
func (d *DataSet) AsOfJoin(other *DataSet, column string) *Join {
	j := d.join(plan.LeftOuter, other, nil)
	j.name, j.call.AsOf = "AsOfJoin", column
	if column == "" {
		j.left = d.fail(j.name, errors.New("name the column that both sides are ordered by"))
	}
	return j
}

// Err returns the first mistake made in building the join.
func (j *Join) Err() error { return firstError(j.left.Err(), j.right.Err()) }

// String says what the join lacks.
func (j *Join) String() string {
	if j.call.AsOf != "" {
		return j.name + ` without keys: call On("key"), or On() if there are none`
	}
	return j.name + " without keys: call On, or Where and EqualTo"
}

func firstError(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// On joins by columns that both sides have, and by conditions such as "at between opens and closes". It gives the
// left columns and then the right, with each shared key once. A right column whose name is taken gains _right.
func (j *Join) On(columnsAndConditions ...string) *DataSet {
	if len(columnsAndConditions) == 0 && j.call.AsOf == "" {
		return j.left.fail(j.name, errors.New("name at least one column or condition, or use Cross for all pairs"))
	}
	keyed := KeyedJoin{*j}
	keyed.join.call.On = slices.Clone(columnsAndConditions)
	return keyed.Columns()
}

// Where gives the left key: column names or a function.
func (j *Join) Where(key ...any) *JoinWhere {
	half := &JoinWhere{*j}
	half.join.call.Keys[0] = append([]any{}, key...)
	half.join.left, half.join.named = j.left.checked(j.name, j.named, taking2((*build.Step).CheckKey, 0, key))
	return half
}

// checked returns d, or a DataSet with the error of a check, and what names have meant so far.
func (d *DataSet) checked(name string, named lookUps, check verb) (*DataSet, lookUps) {
	checked := d.thenNaming(name, named, check)
	if checked.Err() != nil {
		return checked, nil
	}
	return d, checked.call.named
}

// A JoinWhere is a join that waits for its right key.
type JoinWhere struct{ join Join }

// Err returns the first mistake made in building the join.
func (w *JoinWhere) Err() error { return w.join.Err() }

// String says what the join lacks.
func (w *JoinWhere) String() string {
	return w.join.name + " without a right key: call EqualTo"
}

// EqualTo gives the right key: column names or a function. Numbers of different types match by value.
func (w *JoinWhere) EqualTo(key ...any) *KeyedJoin {
	j := w.join
	j.call.Keys[1] = append([]any{}, key...)
	j.right, j.named = j.right.checked(j.name, j.named, taking2((*build.Step).CheckKey, 1, key))
	return &KeyedJoin{j}
}

// A KeyedJoin is a join that waits for its output: see [KeyedJoin.With] and [KeyedJoin.Columns].
type KeyedJoin struct{ join Join }

// Err returns the first mistake made in building the join.
func (k *KeyedJoin) Err() error { return k.Columns().Err() }

// String says what the join lacks.
func (k *KeyedJoin) String() string {
	return k.join.name + " without an output: call Columns or With"
}

// Columns gives the output of [Join.On]. Keys whose names differ are both kept.
func (k *KeyedJoin) Columns() *DataSet {
	j := k.join
	return j.left.with(j.name, j.named, []*DataSet{j.right}, func(s *build.Step, in []*plan.Node) (*plan.Node, error) {
		return s.Join(in[0], in[1], j.call)
	})
}

// With makes records of each pair. A side that may be absent is a pointer, which is then nil.
// For SemiJoin and AntiJoin, f takes the left record alone.
//
//	f: func(l L, r R) U
//	f: func(l L, r R, emit func(U))
func (k *KeyedJoin) With(f any, broadcasts ...any) *DataSet {
	j, with := k.join, function(f, broadcasts)
	if j.call.Op.Tests() {
		return k.Columns().Map(f, broadcasts...)
	}
	return j.left.with(j.name, j.named, []*DataSet{j.right}, func(s *build.Step, in []*plan.Node) (*plan.Node, error) {
		return s.JoinWith(in[0], in[1], j.call, with)
	})
}

// Cross pairs each of d's records with each of other's, which should be the smaller. Without
// a function it gives the columns of both. DataSets after the function are broadcast to it.
//
//	f: func(l L, r R) U
//	f: func(l L, r R, emit func(U))
func (d *DataSet) Cross(other *DataSet, f ...any) *DataSet {
	all := KeyedJoin{*d.join(plan.Inner, other, []JoinHint{BroadcastHashSecond})}
	all.join.name = "Cross"
	if len(f) == 0 {
		return all.Columns()
	}
	return all.With(f[0], f[1:]...)
}
