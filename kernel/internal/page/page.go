// Package page turns what a cell shows into the messages that fill its output
// area. It keeps them in order, gathers text into few messages, and stops a flood.
package page

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/kernel/internal/capture"
)

const (
	// gatherFor is how long text may wait for more. With maxText it keeps a cell
	// within the rates at which Jupyter's server starts to drop messages.
	gatherFor = 25 * time.Millisecond
	// clearEvery paces a loop that clears and redraws.
	clearEvery = 10 * time.Millisecond
	textWidth  = 120
)

// Publish sends one message about a cell.
type Publish func(kind string, content map[string]any)

// A Cell says where the outputs of one request go.
type Cell struct {
	Publish Publish // nil discards them
	Number  int
	// Result, if set, is also given the forms of the cell's final expression.
	Result func(bundle map[string]any)
}

// A Page is the kernel's [display.Screen].
type Page struct {
	stdout, stderr *capture.Stream

	mu      sync.Mutex
	cell    Cell
	budget  budget
	pending map[string]*strings.Builder // by stream
	order   []string                    // the streams in pending, earliest first
	passing map[string]string           // the display_id of each passing output
	serial  int
	early   []func(Publish) // messages from before the first cell
}

var _ display.Screen = (*Page)(nil)

// Open diverts the process's standard output and error to a new page. What is
// shown before the first cell, such as the web UI's address, is kept for that cell.
func Open() (*Page, error) {
	p := &Page{pending: map[string]*strings.Builder{}, passing: map[string]string{}}
	p.cell.Publish = func(kind string, content map[string]any) {
		p.early = append(p.early, func(publish Publish) { publish(kind, content) })
	}
	var err error
	if p.stdout, err = capture.Start(&os.Stdout, func(text string) { p.write("stdout", text) }); err != nil {
		return nil, fmt.Errorf("capturing standard output: %w", err)
	}
	if p.stderr, err = capture.Start(&os.Stderr, func(text string) { p.write("stderr", text) }); err != nil {
		p.stdout.Stop()
		return nil, fmt.Errorf("capturing standard error: %w", err)
	}
	return p, nil
}

// Close gives standard output and error back.
func (p *Page) Close() {
	p.stdout.Stop()
	p.stderr.Stop()
}

// Log returns the process's own standard error, which Jupyter keeps in its log.
func (p *Page) Log() *os.File { return p.stderr.Original }

// Turn sends all further outputs to cell, and returns the cell they went to
// before. Whatever a goroutine prints later joins the latest cell.
func (p *Page) Turn(cell Cell) (previous Cell) {
	p.flush()
	defer p.mu.Unlock()
	previous, p.cell = p.cell, cell
	p.budget = budget{}
	if cell.Publish == nil {
		p.cell.Publish = func(string, map[string]any) {}
		return previous
	}
	early := p.early
	p.early = nil
	for _, replay := range early {
		replay(cell.Publish)
	}
	return previous
}

// Flush publishes everything that has been written.
func (p *Page) Flush() {
	p.flush()
	p.mu.Unlock()
}

// Finish is Flush at the end of a cell. It also says how much was left out.
func (p *Page) Finish() {
	p.flush()
	defer p.mu.Unlock()
	if summary := p.budget.summary(); summary != "" {
		p.stream("stderr", summary)
	}
}

// Show implements [display.Screen].
func (p *Page) Show(o display.Output) error {
	p.flush()
	defer p.mu.Unlock()
	if o.Aside {
		p.gather("stderr", strings.TrimSuffix(o.Text, "\n")+"\n")
		p.sendPending()
		return nil
	}
	data := bundle(o)
	if o.Result {
		if p.cell.Result != nil {
			p.cell.Result(data)
		}
		p.cell.Publish("execute_result", map[string]any{"execution_count": p.cell.Number, "data": data, "metadata": struct{}{}})
		return nil
	}
	admitted, notice := p.budget.admitDisplay(len(o.Text) + len(o.HTML) + len(o.Markdown) + len(o.SVG) + len(o.PNG))
	if admitted {
		p.cell.Publish("display_data", map[string]any{"data": data, "metadata": struct{}{}})
	} else if notice != "" {
		p.stream("stderr", notice)
	}
	return nil
}

// Update implements [display.Screen].
func (p *Page) Update(id string, o display.Output) {
	p.flush()
	defer p.mu.Unlock()
	displayID, shown := p.passing[id]
	kind, data := "update_display_data", bundle(o)
	switch {
	case o.Text == "" && !shown:
		return
	case o.Text == "":
		delete(p.passing, id)
		data = map[string]any{} // the protocol cannot remove one output, only empty it
	case !shown:
		p.serial++
		kind, displayID = "display_data", fmt.Sprintf("sluice-%d-%d", os.Getpid(), p.serial)
		p.passing[id] = displayID
	}
	p.cell.Publish(kind, map[string]any{"data": data, "metadata": struct{}{}, "transient": map[string]string{"display_id": displayID}})
}

// Clear empties the cell's output area.
func (p *Page) Clear() {
	p.flush()
	p.cell.Publish("clear_output", map[string]any{"wait": false})
	p.budget = budget{}
	clear(p.passing)
	p.mu.Unlock()
	time.Sleep(clearEvery)
}

// Layout implements [display.Screen].
func (p *Page) Layout() display.Layout {
	return display.Layout{Rich: true, Watched: true, Width: textWidth}
}

// flush publishes the text written so far, and returns with p.mu held, so that
// the caller's message comes next.
func (p *Page) flush() {
	p.stdout.Sync()
	p.stderr.Sync()
	p.mu.Lock()
	p.sendPending()
}

func (p *Page) write(stream, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gather(stream, text)
}

func (p *Page) gather(stream, text string) {
	text, notice := p.budget.admitText(text)
	if text != "" {
		if len(p.order) == 0 {
			time.AfterFunc(gatherFor, func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.sendPending()
			})
		}
		if p.pending[stream] == nil {
			p.pending[stream] = new(strings.Builder)
			p.order = append(p.order, stream)
		}
		p.pending[stream].WriteString(text)
	}
	if notice != "" {
		p.sendPending()
		p.stream("stderr", notice)
	}
}

func (p *Page) sendPending() {
	for _, stream := range p.order {
		p.stream(stream, p.pending[stream].String())
	}
	p.order = p.order[:0]
	clear(p.pending)
}

func (p *Page) stream(name, text string) {
	p.cell.Publish("stream", map[string]any{"name": name, "text": text})
}

// bundle gives an output's forms by media type.
func bundle(o display.Output) map[string]any {
	data := map[string]any{"text/plain": strings.TrimSuffix(o.Text, "\n")}
	for mediaType, form := range map[string]string{"text/html": o.HTML, "text/markdown": o.Markdown, "image/svg+xml": o.SVG} {
		if form != "" {
			data[mediaType] = form
		}
	}
	if len(o.PNG) > 0 {
		data["image/png"] = o.PNG // JSON gives bytes in base64, as the protocol wants
	}
	return data
}
