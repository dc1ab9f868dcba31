// Package pack writes numbers and texts one after another in few bytes, and reads them back.
package pack

import (
	"encoding/binary"
	"errors"
)

// ErrDamaged means that the bytes end too soon, or are not what a Reader was told to expect.
var ErrDamaged = errors.New("the stored bytes are damaged")

// Int appends a number.
func Int(to []byte, n int64) []byte { return binary.AppendVarint(to, n) }

// Text appends any text.
func Text(to []byte, text string) []byte { return append(Int(to, int64(len(text))), text...) }

// Reader reads what was appended, in order. After an error it returns zero values.
type Reader struct {
	rest string
	err  error
}

// NewReader returns a Reader, whose texts share the memory of packed.
func NewReader(packed string) *Reader { return &Reader{rest: packed} }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return r.rest != "" }

// Err is ErrDamaged or nil.
func (r *Reader) Err() error { return r.err }

// Fail ends the reading with ErrDamaged.
func (r *Reader) Fail() { r.rest, r.err = "", ErrDamaged }

// Int reads a number.
func (r *Reader) Int() int64 {
	n, size := binary.Varint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// UpTo reads a number that must be from zero to most.
func (r *Reader) UpTo(most int) int {
	n := r.Int()
	if n < 0 || n > int64(most) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Text reads a text.
func (r *Reader) Text() string {
	size := r.UpTo(len(r.rest))
	if size > len(r.rest) {
		r.Fail()
		return ""
	}
	text := r.rest[:size]
	r.rest = r.rest[size:]
	return text
}
