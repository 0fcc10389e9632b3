package rt

import (
	"reflect"

	"github.com/sluice/sluice/interp/internal/forge"
)

// MakeChan is the Op of make for channels of type t.
func MakeChan(t reflect.Type) Op {
	t = reflect.ChanOf(reflect.BothDir, t.Elem())
	return func(args values) values {
		size := integer(args[0])
		if size < 0 {
			panic(runtimeError("makechan: size out of range"))
		}
		return give(args, reflect.MakeChan(t, size))
	}
}

// Close is the Op of close.
func Close(t reflect.Type) Op {
	return func(args values) values {
		forge.Cast(args[0], t).Close()
		return nil
	}
}

// Send is the Op of a send on a channel of type t.
func Send(t reflect.Type) Op {
	return func(args values) values {
		channel, value := forge.Cast(args[0], t), forge.Cast(args[1], t.Elem())
		if !channel.TrySend(value) {
			wait([]reflect.SelectCase{{Dir: reflect.SelectSend, Chan: channel, Send: value}})
		}
		return nil
	}
}

// Receive is the Op of a receive from a channel of type t. It gives the value and whether one was sent.
func (r *Runtime) Receive(t reflect.Type) Op {
	return func(args values) values {
		channel := forge.Cast(args[0], t)
		value, ok := channel.TryRecv()
		if !value.IsValid() {
			_, value, ok = wait([]reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: channel}})
		}
		return give(args, r.received(value), reflect.ValueOf(ok))
	}
}

// wait is a select that a stop can end.
func wait(cases []reflect.SelectCase) (chosen int, value reflect.Value, ok bool) {
	t := currentThread()
	resume, _ := t.yield()
	defer resume()
	chosen, value, ok = reflect.Select(append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(t.run.ctx.Done())}))
	if chosen == len(cases) {
		t.exit()
	}
	return chosen, value, ok
}

// A Case is one clause of a select.
type Case struct {
	Channel reflect.Type
	Sends   bool
}

// Select is the Op of select. It takes each case's channel and any value to send,
// and gives the chosen index or -1, whether a value was received, and a value for each receiving case.
func (r *Runtime) Select(clauses []Case, blocking bool) Op {
	return func(args values) values {
		cases := make([]reflect.SelectCase, len(clauses), len(clauses)+1)
		for i, clause := range clauses {
			cases[i] = reflect.SelectCase{Dir: reflect.SelectRecv, Chan: forge.Cast(args[0], clause.Channel)}
			if args = args[1:]; clause.Sends {
				cases[i].Dir, cases[i].Send = reflect.SelectSend, forge.Cast(args[0], clause.Channel.Elem())
				args = args[1:]
			}
		}
		choose := wait
		if !blocking {
			choose, cases = reflect.Select, append(cases, reflect.SelectCase{Dir: reflect.SelectDefault})
		}
		chosen, value, ok := choose(cases)
		if chosen == len(clauses) {
			chosen = -1
		}
		results := values{reflect.ValueOf(chosen), reflect.ValueOf(ok)}
		for i, clause := range clauses {
			if i == chosen && !clause.Sends {
				results = append(results, r.received(value))
			} else if !clause.Sends {
				results = append(results, reflect.Zero(clause.Channel.Elem()))
			}
		}
		return results
	}
}
