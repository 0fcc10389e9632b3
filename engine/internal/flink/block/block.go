// Package block holds the files of blocks that Flink moves between workers.
//
// A block is a [Header] and a payload, and in a file its length comes first. The blocks
// of one edge of a job share a channel. Each sender numbers those for each target, and
// ends with one that counts them, so an [Inbox] can put them in order and prove that it has all.
package block

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// Everyone is the Target of a broadcast block.
const Everyone = -1

// A Header says where a block belongs.
type Header struct {
	Target  int32 // comes first, since the bridge reads it
	Channel uint64
	Sender  int32
	Number  int32
	Last    bool
}

const headerSize = 4 + 8 + 4 + 4 + 1

// Write adds a block to a file.
func Write(w io.Writer, h Header, payload []byte) error {
	const mostBytes = 1 << 30 // well within a Java array
	if len(payload) > mostBytes {
		return errors.New("a batch of rows is above 1 GB: lower sluice.batch-size")
	}
	head, err := binary.Append(binary.BigEndian.AppendUint32(nil, uint32(headerSize+len(payload))), binary.BigEndian, h)
	if err == nil {
		_, err = w.Write(head)
	}
	if err == nil {
		_, err = w.Write(payload)
	}
	return err
}

// An Outbox writes the blocks of a stage's outputs for the bridge.
type Outbox struct{ w *bufio.Writer }

// NewOutbox returns an outbox on w.
func NewOutbox(w io.Writer) *Outbox { return &Outbox{bufio.NewWriterSize(w, 64<<10)} }

// Send adds a block to an output.
func (o *Outbox) Send(output int, h Header, payload []byte) error {
	if err := binary.Write(o.w, binary.BigEndian, int32(output)); err != nil {
		return err
	}
	return Write(o.w, h, payload)
}

// Finish marks the end.
func (o *Outbox) Finish() error {
	return errors.Join(binary.Write(o.w, binary.BigEndian, int32(-1)), o.w.Flush())
}

// A Block is one that has arrived.
type Block struct {
	Header
	payload *io.SectionReader
}

// Payload reads the block's content.
func (b Block) Payload() ([]byte, error) {
	data := make([]byte, b.payload.Size())
	_, err := io.ReadFull(io.NewSectionReader(b.payload, 0, b.payload.Size()), data)
	return data, err
}

// An Inbox is the blocks that have arrived for one subtask.
type Inbox struct{ channels map[uint64][]Block }

var errIncomplete = errors.New("the rows that came through Flink are incomplete")

// NewInbox finds the blocks in a file, which must stay open.
func NewInbox(file *os.File, subtask int) (*Inbox, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	in := &Inbox{channels: map[uint64][]Block{}}
	for at := int64(0); at < info.Size(); {
		var head struct {
			Size uint32
			Header
		}
		err := binary.Read(io.NewSectionReader(file, at, 4+headerSize), binary.BigEndian, &head)
		end := at + 4 + int64(head.Size)
		switch {
		case err != nil || head.Size < headerSize || end > info.Size():
			return nil, errors.Join(errIncomplete, err)
		case head.Target != Everyone && int(head.Target) != subtask:
			return nil, fmt.Errorf("subtask %d was given rows that are for subtask %d", subtask, head.Target)
		}
		payload := io.NewSectionReader(file, at+4+headerSize, int64(head.Size-headerSize))
		in.channels[head.Channel], at = append(in.channels[head.Channel], Block{head.Header, payload}), end
	}
	for _, blocks := range in.channels {
		slices.SortFunc(blocks, func(a, b Block) int { return cmp.Or(cmp.Compare(a.Sender, b.Sender), cmp.Compare(a.Number, b.Number)) })
	}
	return in, nil
}

// Channel returns the blocks of so many senders in order, and apart from them the last of each.
func (in *Inbox) Channel(channel uint64, senders int) (blocks, lasts []Block, err error) {
	number := int32(0)
	for _, b := range in.channels[channel] {
		if int(b.Sender) != len(lasts) || b.Number != number {
			return nil, nil, errIncomplete
		}
		if b.Last {
			lasts, number = append(lasts, b), 0
		} else {
			blocks, number = append(blocks, b), number+1
		}
	}
	if len(lasts) != senders || number != 0 {
		return nil, nil, errIncomplete
	}
	return blocks, lasts, nil
}
