package format

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxPHPNesting leaves room for the JSON that is put around the result.
const maxPHPNesting = MaxNesting / 2

// queueingProperties come from Laravel's traits, and say nothing of a job while they are empty.
var queueingProperties = map[string]bool{
	"job": true, "connection": true, "queue": true, "delay": true, "afterCommit": true, "middleware": true, "batchId": true,
	"chained": true, "chainConnection": true, "chainQueue": true, "chainCatchCallbacks": true,
}

// propertiesOf returns the properties of an object that PHP has serialized, as JSON. An object within it
// has its class under "@class", and a reference is not followed. Nothing is run, and the cost is linear.
func propertiesOf(serialized string) (json string, readable bool) {
	if !strings.HasPrefix(serialized, "O:") {
		return "", false
	}
	r := phpReader{rest: serialized}
	r.value(0)
	if len(r.notLists) > 0 && !r.failed {
		r = phpReader{rest: serialized, notLists: r.notLists}
		r.value(0)
	}
	return string(r.out), !r.failed && r.rest == ""
}

// phpReader turns what PHP's serialize writes into JSON.
type phpReader struct {
	rest   string
	out    []byte
	failed bool
	// notLists has the arrays that start like a list and are none, by the bytes left at their start. They take a second reading.
	notLists map[int]bool
}

func (r *phpReader) write(json string) { r.out = append(r.out, json...) }

func (r *phpReader) fail() { r.failed, r.rest = true, "" }

func (r *phpReader) skip(expected string) {
	rest, found := strings.CutPrefix(r.rest, expected)
	if r.rest = rest; !found {
		r.fail()
	}
}

func (r *phpReader) until(end string) string {
	before, rest, found := strings.Cut(r.rest, end)
	if r.rest = rest; !found {
		r.fail()
	}
	return before
}

// size reads a number of bytes or of members.
func (r *phpReader) size() int {
	size, err := strconv.Atoi(r.until(":"))
	if err != nil || size < 0 || size > len(r.rest) {
		r.fail()
		return 0
	}
	return size
}

// bytes reads a size, and so many bytes between two marks.
func (r *phpReader) bytes(opening, closing string) string {
	size := r.size()
	r.skip(opening)
	content := r.rest[:min(size, len(r.rest))]
	r.rest = r.rest[len(content):]
	r.skip(closing)
	return content
}

func (r *phpReader) value(depth int) {
	if len(r.rest) < 2 || depth > maxPHPNesting {
		r.fail()
		return
	}
	kind := r.rest[:2]
	r.rest = r.rest[2:]
	switch kind {
	case "N;":
		r.write("null")
	case "b:":
		r.write(strconv.FormatBool(r.until(";") != "0"))
	case "i:", "d:":
		r.number(r.until(";"))
	case "s:", "E:":
		r.write(quote(r.bytes(`"`, `";`)))
	case "r:", "R:":
		r.until(";")
		r.write(`"(a reference)"`)
	case "C:":
		r.write(object(field{"@class", quote(r.bytes(`"`, `":`))}, field{"serialized", quote(r.bytes("{", "}"))}))
	case "O:":
		r.object(depth)
	case "a:":
		r.array(depth)
	default:
		r.fail()
	}
}

// number quotes INF and NAN, which JSON lacks.
func (r *phpReader) number(digits string) {
	if _, err := strconv.ParseFloat(digits, 64); err != nil || !gjson.Valid(digits) {
		digits = quote(digits)
	}
	r.write(digits)
}

func (r *phpReader) key() string {
	if rest, isIndex := strings.CutPrefix(r.rest, "i:"); isIndex {
		r.rest = rest
		return r.until(";")
	}
	r.skip("s:")
	return r.bytes(`"`, `";`)
}

// separate writes a comma, unless this is the first member.
func (r *phpReader) separate() {
	if last := r.out[len(r.out)-1]; last != '{' && last != '[' {
		r.write(",")
	}
}

func (r *phpReader) object(depth int) {
	class := r.bytes(`"`, `":`)
	r.write("{")
	if depth > 0 {
		r.write(`"@class":` + quote(class))
	}
	size := r.size()
	r.skip("{")
	for ; size > 0 && !r.failed; size-- {
		// A property that is not public has its scope in front, between zero bytes.
		name := r.key()
		name = name[strings.LastIndexByte(name, 0)+1:]
		before := len(r.out)
		r.separate()
		r.write(quote(name) + ":")
		isEmpty := strings.HasPrefix(r.rest, "N;") || strings.HasPrefix(r.rest, "a:0:")
		if r.value(depth + 1); depth == 0 && isEmpty && queueingProperties[name] {
			r.out = r.out[:before]
		}
	}
	r.skip("}")
	r.write("}")
}

func (r *phpReader) array(depth int) {
	place, size := len(r.rest), r.size()
	r.skip("{")
	isList := size == 0 || strings.HasPrefix(r.rest, "i:0;") && !r.notLists[place]
	brackets := "{}"
	if isList {
		brackets = "[]"
	}
	r.write(brackets[:1])
	for i := 0; i < size && !r.failed; i++ {
		r.separate()
		if key := r.key(); !isList {
			r.write(quote(key) + ":")
		} else if key != strconv.Itoa(i) {
			if r.notLists == nil {
				r.notLists = map[int]bool{}
			}
			r.notLists[place] = true
		}
		r.value(depth + 1)
	}
	r.skip("}")
	r.write(brackets[1:])
}
