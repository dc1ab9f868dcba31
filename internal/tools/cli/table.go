package cli

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"
)

// maxColumn keeps one huge cell from padding every other row to its size.
const maxColumn = 200

// table lines up rows that come a few at a time. A column only ever widens.
type table struct {
	out io.Writer
	// header is written before the first row.
	header []string
	rows   [][]string
	widths []int
}

// add escapes the cells. An empty one shows as a dash, so that awk finds the same columns in each row.
func (t *table) add(cells ...string) {
	if t.header != nil {
		header := t.header
		t.header = nil
		t.add(header...)
	}
	for i, cell := range cells {
		cells[i] = printable(cell)
		if cell == "" {
			cells[i] = "-"
		}
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], min(maxColumn, utf8.RuneCountInString(cells[i])))
	}
	t.rows = append(t.rows, cells)
}

func (t *table) flush() error {
	var out bytes.Buffer
	for _, row := range t.rows {
		for i, cell := range row[:len(row)-1] {
			fmt.Fprintf(&out, "%-*s   ", t.widths[i], cell)
		}
		fmt.Fprintln(&out, row[len(row)-1])
	}
	t.rows = t.rows[:0]
	_, err := out.WriteTo(t.out)
	return err
}
