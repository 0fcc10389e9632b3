// Package plot draws charts of a DataSet.
//
// [Bar], [Line], [Scatter] and [Histogram] make a [Chart]. As a cell's final
// expression, or given to display.Show, it is a picture in a notebook and text in
// a terminal. Rows with a missing, NaN or infinite coordinate are skipped, and the
// engine reduces large sets to what a picture can show.
package plot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	kind     figure.Kind
	rows     *engine.DataSet
	x, y, by field
	title    string
	err      error
}

// maxShownSVG keeps thousands of dots from swelling a notebook: their PNG is far smaller.
const maxShownSVG = 100 << 10

var _ display.Drawer = (*Chart)(nil)

// Bar draws a bar of height y for each row, in row order, and labels it with x.
// Under [Chart.By], the bars with the same x are stacked.
func Bar(ds *engine.DataSet, x, y string) *Chart { return newChart(figure.Bar, ds, x, y) }

// Line joins the points (x, y) in the order of x.
func Line(ds *engine.DataSet, x, y string) *Chart { return newChart(figure.Line, ds, x, y) }

// Scatter draws a dot at (x, y) for each row. Many rows are drawn as their density.
func Scatter(ds *engine.DataSet, x, y string) *Chart { return newChart(figure.Scatter, ds, x, y) }

// Histogram counts the values of x in bins of a round width. A bin holds its
// lower edge and not its upper one.
func Histogram(ds *engine.DataSet, x string) *Chart { return newChart(figure.Histogram, ds, x, "") }

func newChart(kind figure.Kind, ds *engine.DataSet, x, y string) *Chart {
	c := &Chart{kind: kind, rows: ds}
	if ds == nil {
		c.err = c.fault(errors.New("the DataSet is nil"))
	} else if c.err = ds.Err(); c.err == nil {
		c.err = c.fault(c.findAxes(x, y))
	}
	return c
}

func (c *Chart) findAxes(x, y string) (err error) {
	if c.x, err = findField(c.rows, x); err != nil {
		return err
	}
	if c.kind == figure.Histogram {
		if c.x.unit == figure.Category {
			return fmt.Errorf("column %q is %s, want numbers, times or durations; to count its values, draw GroupBy(%[1]q).Count() with plot.Bar", x, c.x.shown)
		}
		return nil
	}
	if c.y, err = findField(c.rows, y); err != nil {
		return err
	}
	if c.y.unit == figure.Category || c.y.unit == figure.Time && c.kind == figure.Bar {
		return fmt.Errorf("column %q is %s, want numbers for y, the last argument", y, c.y.shown)
	}
	return nil
}

// By returns the chart with a colour for each value of a column, and a legend.
func (c *Chart) By(col string) *Chart {
	next := *c
	if c.Err() == nil {
		var err error
		if next.by, err = findField(c.rows, col); err != nil {
			next.err = fmt.Errorf("By: %w", err)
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
		if svg := picture.SVG(f); len(svg) <= maxShownSVG {
			o.SVG = svg
		}
		o.PNG, err = picture.PNG(f, 1)
	}
	return o, c.fault(err)
}

// String describes the chart without reading its rows.
func (c *Chart) String() string {
	return fmt.Sprintf("%s of %s", c.name(), strings.Join(names(c.x, c.y, c.by), ", "))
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
