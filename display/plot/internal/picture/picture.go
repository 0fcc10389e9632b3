// Package picture draws a figure as SVG or PNG, with gonum/plot.
//
// A picture has its own white ground, so it reads the same in a dark theme.
package picture

import (
	"bytes"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/sluice/sluice/display/plot/internal/figure"
)

const (
	width, height vg.Length = 480, 270 // 640 by 360 pixels, which fits a narrow notebook
	margin        vg.Length = 12
)

var (
	ink   = color.Gray{0x22}
	faint = color.Gray{0x66}
	rule  = color.Gray{0xe6}
)

// SVG draws the figure as an SVG document.
func SVG(f *figure.Figure) string {
	canvas := vgsvg.New(width, heightOf(f))
	paint(f, draw.New(canvas))
	var document strings.Builder
	_, _ = canvas.WriteTo(&document) // a Builder cannot fail
	// Arial and Helvetica have the widths of the font that the layout was measured in.
	svg := strings.ReplaceAll(document.String(), `style="font-family:Liberation Sans;`, `style="font-family:Liberation Sans,Arial,Helvetica,sans-serif;`)
	return svg[strings.Index(svg, "<svg"):] // without the prologue, it can also stand inside HTML
}

// PNG draws the figure with scale pixels for each of the SVG's.
func PNG(f *figure.Figure, scale int) ([]byte, error) {
	canvas := vgimg.NewWith(vgimg.UseWH(width, heightOf(f)), vgimg.UseDPI(96*scale))
	paint(f.Relabelled(spellOut), draw.New(borrowingCanvas{canvas}))
	var file bytes.Buffer
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(&file)
	return file.Bytes(), err
}

// LacksFont gives a label that a PNG cannot show with the fonts of this machine, or "".
func LacksFont(f *figure.Figure) (label string) {
	f.Relabelled(func(text string) string {
		if label == "" && spellOut(text) != text {
			label = text
		}
		return text
	})
	return label
}

// mostUpright is how many bars can stand side by side, each with its label.
const mostUpright = 48

// liesDown reports whether the figure has so many bars that they go one below another.
func liesDown(f *figure.Figure) bool {
	return f.Kind == figure.Bar && len(f.X.Categories) > mostUpright
}

func heightOf(f *figure.Figure) vg.Length {
	const frame, bar = 90, 10.5
	if liesDown(f) {
		return frame + bar*vg.Length(len(f.X.Categories))
	}
	return height
}

func paint(f *figure.Figure, c draw.Canvas) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	c = draw.Crop(c, margin, -margin, margin, -margin)
	c = heading(c, f.Title, style(13, ink))
	c = heading(c, f.Note, style(8, faint))
	c.Max.Y -= 4
	if f.Legend && !f.Empty() {
		c = legend(c, f)
	}

	x, y := f.X, f.Y
	bars := f.Kind == figure.Bar || f.Kind == figure.Histogram
	pad(&y, 0.04, bars)
	if f.Kind == figure.Scatter && x.Unit != figure.Category {
		pad(&x, 0.02, false)
	}
	p := plot.New()
	p.BackgroundColor = nil
	p.Add(marks{f, liesDown(f)})
	if liesDown(f) {
		layDown(p, x, y, c.Size())
		p.Draw(c)
		return
	}
	setAxis(&p.X, x, c.Size().X)
	setAxis(&p.Y, y, c.Size().Y*0.8)
	p.Y.Width, p.Y.Tick.Length = 0, 0 // the grid lines do their work
	p.Y.Padding = 4
	if !f.Empty() {
		p.Y.Tick.Marker = ticks(y.Ticks(7))
		labelX(p, x, p.DataCanvas(c).Size().X)
	}
	p.Draw(c)
}

// layDown puts the categories down the left side, and the values along the foot.
func layDown(p *plot.Plot, categories, values figure.Axis, room vg.Point) {
	setAxis(&p.X, values, room.X)
	setAxis(&p.Y, categories, room.Y)
	p.Y.Min, p.Y.Max = -categories.Max, -categories.Min
	p.Y.Tick.Label.Font = sans(8)
	var labels plot.ConstantTicks
	for i, name := range categories.Categories {
		labels = append(labels, plot.Tick{Value: -float64(i), Label: fit(name, p.Y.Tick.Label, room.X/3)})
	}
	p.Y.Tick.Marker = labels
	labelX(p, values, room.X/2)
}

// heading writes a line at the top left, and returns the room below it.
func heading(c draw.Canvas, line string, s text.Style) draw.Canvas {
	if line != "" {
		s.YAlign = draw.YTop
		c.FillText(s, vg.Point{X: c.Min.X, Y: c.Max.Y}, fit(line, s, c.Size().X))
		c.Max.Y -= s.Font.Size + 6
	}
	return c
}

// pad leaves some air beyond the points, but not below the foot of bars.
func pad(a *figure.Axis, share float64, fromZero bool) {
	air := (a.Max - a.Min) * share
	if !fromZero || a.Min < 0 {
		a.Min -= air
	}
	if !fromZero || a.Max > 0 {
		a.Max += air
	}
}

func setAxis(axis *plot.Axis, a figure.Axis, room vg.Length) {
	axis.Min, axis.Max = a.Min, a.Max
	axis.Padding = 0
	axis.Color, axis.Tick.Color = faint, faint
	axis.Tick.Length = 3
	axis.Tick.Marker = ticks(nil)
	axis.Tick.Label.Font, axis.Tick.Label.Color = sans(9), faint
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = sans(10), ink
	axis.Tick.Label.Handler, axis.Label.TextStyle.Handler = handler, handler
	axis.Label.Text = fit(a.Label, axis.Label.TextStyle, room*0.8)
	axis.Label.Padding = 5
}

// labelX chooses ticks whose labels do not touch on an axis of the given length.
func labelX(p *plot.Plot, a figure.Axis, length vg.Length) {
	s := &p.X.Tick.Label
	if a.Unit != figure.Category {
		for n := 10; n > 0; n-- {
			if chosen := a.Ticks(n); n == 1 || apart(chosen, a, *s, length) {
				p.X.Tick.Marker = ticks(chosen)
				return
			}
		}
	}
	all := make([]figure.Tick, len(a.Categories))
	for i, name := range a.Categories {
		all[i] = figure.Tick{At: float64(i), Label: fit(name, *s, 110)}
	}
	if apart(all, a, *s, length) {
		p.X.Tick.Marker = ticks(all)
		return
	}
	// Slanted labels need only a line's height each, and upright ones less. If even that is lacking, some go.
	s.Rotation, s.XAlign, s.YAlign = math.Pi/4, draw.XRight, draw.YCenter
	each := length / vg.Length(len(all))
	every := int(math.Ceil(float64(s.Font.Size * 1.5 / each)))
	if every > 1 && len(all) <= mostUpright {
		s.Rotation, s.Font.Size, every = math.Pi/2, min(s.Font.Size, each), 1
		p.X.Tick.Length, p.X.Tick.Color = 5, color.Transparent // keeps the labels clear of the axis
	} else if every > 1 {
		every += (every + 1) / 2 // since some must go, the rest may as well have air
	}
	var some []figure.Tick
	for i := 0; i < len(all); i += every {
		some = append(some, all[i])
	}
	p.X.Tick.Marker = ticks(some)
	p.Add(overhang{a, some, *s})
}

func apart(ticks []figure.Tick, a figure.Axis, s text.Style, length vg.Length) bool {
	for i := 1; i < len(ticks); i++ {
		distance := length * vg.Length(a.Fraction(ticks[i].At)-a.Fraction(ticks[i-1].At))
		if (s.Width(ticks[i-1].Label)+s.Width(ticks[i].Label))/2+8 > distance {
			return false
		}
	}
	return true
}

// overhang makes room for slanted labels that would leave the picture on the left.
type overhang struct {
	axis  figure.Axis
	ticks []figure.Tick
	style text.Style
}

func (overhang) Plot(draw.Canvas, *plot.Plot) {}

func (o overhang) GlyphBoxes(*plot.Plot) (boxes []plot.GlyphBox) {
	const besideAxis = 30 // the y axis's labels take at least this much, and the corner below them is free
	for _, tick := range o.ticks {
		reach := -o.style.Rectangle(tick.Label).Min.X - besideAxis
		boxes = append(boxes, plot.GlyphBox{X: o.axis.Fraction(tick.At), Rectangle: vg.Rectangle{Min: vg.Point{X: -reach}}})
	}
	return boxes
}

func ticks(from []figure.Tick) plot.ConstantTicks {
	var to plot.ConstantTicks
	for _, tick := range from {
		to = append(to, plot.Tick{Value: tick.At, Label: tick.Label})
	}
	return to
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

var handler = anyScript{text.Plain{Fonts: font.DefaultCache}}

func style(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: sans(size), Handler: handler}
}

// fit shortens a label to the given width.
func fit(label string, s text.Style, width vg.Length) string {
	s.Rotation = 0
	return figure.Shorten(label, func(short string) bool { return s.Width(short) <= width })
}
