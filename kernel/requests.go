package kernel

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/interp"
	"github.com/sluice/sluice/kernel/internal/history"
	"github.com/sluice/sluice/kernel/internal/socket"
	"github.com/sluice/sluice/kernel/internal/wire"
)

// content is the body of an outgoing message.
type content = map[string]any

// serve answers one channel's requests in order, until ctx ends.
func (k *kernel) serve(ctx context.Context, channel socket.Router, queue <-chan *request) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case r := <-queue:
			k.handle(ctx, channel, r)
		}
	}
}

func (k *kernel) handle(ctx context.Context, channel socket.Router, r *request) {
	if channel == k.shell && r.Header.Type == "execute_request" {
		k.firstCell.Do(k.awaitSubscriber)
		// From here on, so that a client may interrupt as soon as it sees the kernel busy.
		var done func()
		ctx, done = k.interruptible(ctx)
		defer done()
	}
	k.publish(r, "status", content{"execution_state": "busy"})
	defer k.publish(r, "status", content{"execution_state": "idle"})

	name, wantsReply := strings.CutSuffix(r.Header.Type, "_request")
	if !wantsReply {
		k.refuseComm(r)
		return
	}
	reply, err := k.answer(ctx, channel, r)
	if err != nil {
		k.log.Printf("%q: %v", r.Header.Type, err)
		reply = content{"status": "error", "ename": "ProtocolError", "evalue": err.Error(), "traceback": []string{}}
	}
	if reply["status"] == nil {
		reply["status"] = "ok"
	}
	channel.Reply(r.from, k.codec.Encode(r.Route, r.Message, name+"_reply", reply))
	if name == "shutdown" && err == nil {
		k.publish(r, "shutdown_reply", reply)
	}
}

func (k *kernel) answer(ctx context.Context, channel socket.Router, r *request) (reply content, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			k.log.Printf("%v\n%s", problem, debug.Stack())
			err = fmt.Errorf("internal error: %v", problem)
		}
	}()
	switch r.Header.Type {
	case "kernel_info_request":
		return kernelInfo(), nil
	case "interrupt_request":
		k.interrupt()
		return content{}, nil
	case "shutdown_request":
		return decoded(r, k.shutdown)
	}
	if channel == k.shell {
		switch r.Header.Type {
		case "execute_request":
			return k.execute(ctx, r)
		case "complete_request":
			return decoded(r, k.complete)
		case "inspect_request":
			return decoded(r, k.inspect)
		case "is_complete_request":
			return decoded(r, isComplete)
		case "history_request":
			return decoded(r, k.recall)
		case "comm_info_request":
			return content{"comms": content{}}, nil
		}
	}
	return nil, fmt.Errorf("this kernel does not answer %q on this channel", r.Header.Type)
}

// decoded calls answer with the content of r.
func decoded[T any](r *request, answer func(T) (content, error)) (content, error) {
	var question T
	if err := json.Unmarshal(r.Content, &question); err != nil {
		return nil, err
	}
	return answer(question)
}

// refuseComm closes a comm that a client opens, as the protocol asks of a kernel
// that does not know its target.
func (k *kernel) refuseComm(r *request) {
	var comm struct {
		ID string `json:"comm_id"`
	}
	if r.Header.Type == "comm_open" && json.Unmarshal(r.Content, &comm) == nil {
		k.publish(r, "comm_close", content{"comm_id": comm.ID, "data": content{}})
	}
}

func kernelInfo() content {
	version := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		version = build.Main.Version
	}
	return content{
		"protocol_version":       wire.Version,
		"implementation":         "sluice",
		"implementation_version": version,
		"banner":                 "Sluice: Go for exploring data. %help lists the commands.",
		"debugger":               false,
		"help_links":             []content{{"text": "Go standard library", "url": "https://pkg.go.dev/std"}},
		"language_info": content{
			"name":            "go",
			"version":         strings.TrimPrefix(runtime.Version(), "go"),
			"mimetype":        "text/x-go",
			"file_extension":  ".go",
			"pygments_lexer":  "go",
			"codemirror_mode": "go",
		},
	}
}

// shutdown ends the kernel once its reply is queued. A restart is the launcher's work.
func (k *kernel) shutdown(q struct{ Restart bool }) (content, error) {
	k.stop()
	return content{"restart": q.Restart}, nil
}

// A position is a place in some code. The protocol counts code points where the session counts bytes.
type position struct {
	Code   string `json:"code"`
	Cursor *int   `json:"cursor_pos"`
}

func (p position) offset() int {
	if p.Cursor != nil {
		left := *p.Cursor
		for offset := range p.Code {
			if left <= 0 {
				return offset
			}
			left--
		}
	}
	return len(p.Code)
}

func (k *kernel) complete(p position) (content, error) {
	completion := k.session.Complete(p.Code, p.offset())
	return content{
		"matches":      append([]string{}, completion.Matches...),
		"cursor_start": utf8.RuneCountInString(p.Code[:completion.Start]),
		"cursor_end":   utf8.RuneCountInString(p.Code[:completion.End]),
		"metadata":     content{},
	}, nil
}

func (k *kernel) inspect(p position) (content, error) {
	data := content{}
	text, found := k.session.Inspect(p.Code, p.offset())
	if found {
		data["text/plain"] = text
	}
	return content{"found": found, "data": data, "metadata": content{}}, nil
}

func isComplete(q struct{ Code string }) (content, error) {
	switch state, indent := interp.IsComplete(q.Code); state {
	case interp.Complete:
		return content{"status": "complete"}, nil
	case interp.Incomplete:
		return content{"status": "incomplete", "indent": indent}, nil
	default:
		return content{"status": "invalid"}, nil
	}
}

func (k *kernel) recall(q history.Request) (content, error) {
	tuples, err := history.Answer(k.history, q)
	return content{"history": tuples}, err
}
