// Package plot draws charts of a DataSet.
//
// [Bar], [Line], [Scatter] and [Histogram] make a [Chart]. As a cell's final
// expression, or given to display.Show, it is a picture in a notebook and text in
// a terminal. Wherever a column is named, an SQL expression will do. A missing label
// is shown as (missing). A point with a missing, NaN or infinite number is skipped,
// and the engine reduces large sets to what a picture can show.
package plot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/display/plot/internal/figure"
	"github.com/sluice/sluice/display/plot/internal/picture"
	"github.com/sluice/sluice/display/plot/internal/sketch"
	"github.com/sluice/sluice/engine"
)

// A Chart is a plan for a picture. Like a DataSet it is lazy and immutable: it
// reads its rows each time it is shown or saved.
type Chart struct {
	kind  figure.Kind
	rows  *engine.DataSet
	x, by field
	ys    []field
	title string
	err   error
}

// maxShownSVG keeps thousands of dots from swelling a notebook: their PNG is far smaller.
const maxShownSVG = 100 << 10

var _ display.Drawer = (*Chart)(nil)

// Bar draws a bar of height y for each row, in row order, and labels it with x. The bars
// of several y stand side by side. Under [Chart.By], the bars with the same x are stacked.
func Bar(ds *engine.DataSet, x string, y ...string) *Chart { return newChart(figure.Bar, ds, x, y) }

// Line joins the points (x, y) in the order of x, or of the rows if x is text. Each y has its own line.
func Line(ds *engine.DataSet, x string, y ...string) *Chart { return newChart(figure.Line, ds, x, y) }

// Scatter draws a dot at (x, y) for each row and each y. Many rows are drawn as their density.
func Scatter(ds *engine.DataSet, x string, y ...string) *Chart {
	return newChart(figure.Scatter, ds, x, y)
}

// Histogram counts the values of x in bins of a round width. A bin holds its
// lower edge and not its upper one.
func Histogram(ds *engine.DataSet, x string) *Chart { return newChart(figure.Histogram, ds, x, nil) }

func newChart(kind figure.Kind, ds *engine.DataSet, x string, ys []string) *Chart {
	c := &Chart{kind: kind, rows: ds}
	if ds == nil {
		c.err = c.fault(errors.New("the DataSet is nil"))
		return c
	}
	c.err = ds.Err()
	if c.err == nil {
		c.err = c.fault(c.findAxes(x, ys))
	}
	return c
}

func (c *Chart) findAxes(x string, ys []string) (err error) {
	if c.x, err = c.addField(x); err != nil {
		return err
	}
	if c.kind == figure.Histogram {
		if c.x.unit == figure.Category {
			return fmt.Errorf("column %q is %s, want numbers, times or durations; to count its values, draw GroupBy(%[1]q).Count() with plot.Bar", x, c.x.shown)
		}
		return nil
	}
	if len(ys) == 0 {
		return fmt.Errorf("there is no column for y: name one or more after %q", x)
	}
	for _, name := range ys {
		y, err := c.addField(name)
		if err != nil {
			return err
		}
		if y.unit == figure.Category || y.unit == figure.Time && c.kind == figure.Bar {
			return fmt.Errorf("column %q is %s, want numbers for y, which comes after x", name, y.shown)
		}
		c.ys = append(c.ys, y)
		if first := c.ys[0]; y.unit != first.unit && (!y.isNumber() || !first.isNumber()) {
			return fmt.Errorf("column %q is %s and %q is %s, which cannot share an axis", name, y.shown, first.name, first.shown)
		}
	}
	return nil
}

// fields lists the chart's columns.
func (c *Chart) fields() []field { return slices.Concat([]field{c.x}, c.ys, []field{c.by}) }

// By returns the chart with a colour for each value of a column, and a legend.
func (c *Chart) By(col string) *Chart {
	next := *c
	if c.Err() == nil {
		var err error
		if next.by, err = next.addField(col); err != nil {
			next.err = fmt.Errorf("By: %w", err)
		} else if c.kind == figure.Bar && len(c.ys) > 1 {
			next.err = errors.New("By: the bars have their colours from the several y columns; draw one y at a time")
		}
	}
	return &next
}

// Title returns the chart with a heading.
func (c *Chart) Title(s string) *Chart {
	next := *c
	next.title = s
	return &next
}

// DataSet returns the rows that the chart draws.
func (c *Chart) DataSet() *engine.DataSet { return c.rows }

// Err returns the mistake made in building the chart, if there was one. Showing
// and saving the chart return it too.
func (c *Chart) Err() error {
	if c.err == nil && c.rows == nil {
		return errors.New("plot: a Chart must come from Bar, Line, Scatter or Histogram")
	}
	return c.err
}

// Save writes the chart to a file whose name ends in .svg or .png, replacing any that is there.
func (c *Chart) Save(path string) error {
	format := strings.ToLower(filepath.Ext(path))
	if format != ".svg" && format != ".png" {
		return fmt.Errorf("Save: the name %q must end in .svg or .png", path)
	}
	f, err := c.figure()
	if err != nil {
		return err
	}
	var file []byte
	if format == ".svg" {
		file = []byte(picture.SVG(f))
	} else {
		file, err = picture.PNG(f, 2)
		if lacking := picture.LacksFont(f); lacking != "" {
			display.Notice(fmt.Sprintf("no font on this machine has %q, so %s spells it out; install one, such as Noto Sans CJK, or save as .svg", lacking, path))
		}
	}
	if err == nil {
		err = os.WriteFile(path, file, 0o666)
	}
	if err != nil {
		return fmt.Errorf("Save: %w", err)
	}
	return nil
}

// Draw implements [display.Drawer]. A picture comes both as SVG, which is sharp,
// and as PNG, which Jupyter also shows in a notebook that is not trusted yet.
func (c *Chart) Draw(layout display.Layout) (display.Output, error) {
	f, err := c.figure()
	if err != nil {
		return display.Output{}, err
	}
	o := display.Output{Text: sketch.Draw(f, layout.Width)}
	if layout.Rich {
		if svg := picture.SVG(f); len(svg) <= maxShownSVG || picture.LacksFont(f) != "" {
			o.SVG = svg
		}
		o.PNG, err = picture.PNG(f, 1)
	}
	return o, c.fault(err)
}

// String describes the chart without reading its rows.
func (c *Chart) String() string {
	return fmt.Sprintf("%s of %s", c.name(), strings.Join(names(c.fields()...), ", "))
}

func (c *Chart) name() string {
	return "plot." + [...]string{"Bar", "Line", "Scatter", "Histogram"}[c.kind]
}

// fault names the chart in an error, which may be nil.
func (c *Chart) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.name(), err)
}
