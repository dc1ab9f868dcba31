package importer

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// The few forms of Ruby that settings are written in. Anything else is unknown.
var (
	rubyLiteral    = regexp.MustCompile(`^(?:"([^"#\\]*)"|'([^'\\]*)'|:(\w+)|(-?\d+(?:\.\d+)?))$`)
	rubyIndex      = regexp.MustCompile(`^ENV\[\s*["'](\w+)["']\s*\]$`)
	rubyFetch      = regexp.MustCompile(`^ENV\.fetch[( ]\s*["'](\w+)["']\s*(?:,\s*(.+?))??\s*\)?\s*(?:\{(.+)\})?$`)
	rubyGroup      = regexp.MustCompile(`^(?:Integer)?\((.+)\)$`)
	rubyMethod     = regexp.MustCompile(`^(.+?)&?\.(to_i|to_s|presence|present\?|blank\?|nil\?)$`)
	rubyRailsEnv   = regexp.MustCompile(`^Rails\.env(?:\.(\w+)\?)?$`)
	rubyRandom     = regexp.MustCompile(`^(?:Random\.)?rand\((?:(\d+)(\.\.\.?))?(\d+)\)$`)
	rubyAssignment = regexp.MustCompile(`^([a-z_]\w*)\s*=\s*([^=~].*)$`)
	leadingDigits  = regexp.MustCompile(`^\s*(-?\d+)`)
	// plainSetting is what a Secret may hold besides secrets: numbers, cron lines and short names.
	plainSetting = regexp.MustCompile(`^([-\d*/, ]*|[-a-z_,]{1,32})$`)
	// rubyOperators go from the loosest to the tightest.
	rubyOperators = []string{"||", "&&", "==", "!="}
)

// maxRubyBytes is far above any expression of these forms.
const maxRubyBytes = 500

// rubyValue is nil or false if it is not set.
type rubyValue struct {
	text string
	set  bool
}

func rubyBool(b bool) rubyValue { return rubyValue{strconv.FormatBool(b), b} }

// rubyScope is what the code of an ERB file can see. Without a worker, no variable is set.
type rubyScope struct {
	worker *worker
	locals map[string]rubyValue
}

func (s rubyScope) text(code string) string {
	if value, known := s.evaluate(code); known {
		return value.text
	}
	return unknownERB
}

func (s rubyScope) assign(code string) {
	for line := range strings.Lines(code) {
		if parts := rubyAssignment.FindStringSubmatch(strings.TrimSpace(line)); parts != nil {
			delete(s.locals, parts[1])
			if value, known := s.evaluate(parts[2]); known {
				s.locals[parts[1]] = value
			}
		}
	}
}

func (s rubyScope) evaluate(code string) (_ rubyValue, known bool) {
	code = strings.TrimSpace(code)
	if len(code) > maxRubyBytes {
		return rubyValue{}, false
	}
	for _, operator := range rubyOperators {
		if at := indexOutsideBrackets(code, operator); at > 0 {
			return s.operate(code[:at], operator, code[at+len(operator):])
		}
	}
	if parts := rubyMethod.FindStringSubmatch(code); parts != nil {
		value, known := s.evaluate(parts[1])
		if !value.set && strings.HasSuffix(code, "&."+parts[2]) {
			return value, known
		}
		return value.call(parts[2]), known
	}
	return s.term(code)
}

func (s rubyScope) operate(leftCode, operator, rightCode string) (_ rubyValue, known bool) {
	left, known := s.evaluate(leftCode)
	if !known || operator == "||" && left.set || operator == "&&" && !left.set {
		return left, known
	}
	right, known := s.evaluate(rightCode)
	if operator == "==" || operator == "!=" {
		return rubyBool((left == right) == (operator == "==")), known
	}
	return right, known
}

func (v rubyValue) call(method string) rubyValue {
	blank := !v.set || strings.TrimSpace(v.text) == ""
	switch method {
	case "to_i":
		return rubyValue{cmp.Or(strings.TrimSpace(leadingDigits.FindString(v.text)), "0"), true}
	case "to_s":
		return rubyValue{v.text, true}
	case "presence":
		if blank {
			return rubyValue{}
		}
		return v
	case "nil?":
		return rubyBool(!v.set)
	}
	return rubyBool(blank == (method == "blank?"))
}

func (s rubyScope) term(code string) (_ rubyValue, known bool) {
	if parts := rubyLiteral.FindStringSubmatch(code); parts != nil {
		return rubyValue{cmp.Or(parts[1:]...), true}, true
	}
	if parts := rubyIndex.FindStringSubmatch(code); parts != nil {
		return s.variable(parts[1])
	}
	if parts := rubyFetch.FindStringSubmatch(code); parts != nil {
		if value, known := s.variable(parts[1]); value.set || !known {
			return value, known
		}
		return s.evaluate(cmp.Or(parts[2], parts[3]))
	}
	if parts := rubyGroup.FindStringSubmatch(code); parts != nil {
		return s.evaluate(parts[1])
	}
	if parts := rubyRailsEnv.FindStringSubmatch(code); parts != nil && s.worker != nil {
		if parts[1] == "" {
			return rubyValue{s.worker.environmentName(), true}, true
		}
		return rubyBool(s.worker.environmentName() == parts[1]), true
	}
	if parts := rubyRandom.FindStringSubmatch(code); parts != nil {
		// A cron line says this as FIRST~LAST, and nothing else takes that for a number.
		last, _ := strconv.Atoi(parts[3])
		if parts[2] != ".." {
			last--
		}
		return rubyValue{cmp.Or(parts[1], "0") + "~" + strconv.Itoa(last), true}, true
	}
	switch code {
	case "nil":
		return rubyValue{}, true
	case "true", "false":
		return rubyBool(code == "true"), true
	}
	value, known := s.locals[code]
	return value, known
}

// variable is unknown if it may hold a password. One whose value the files lack counts as unset, and a note says so.
func (s rubyScope) variable(name string) (_ rubyValue, known bool) {
	if s.worker == nil {
		return rubyValue{}, true
	}
	v, declared := s.worker.env.variables[name]
	if declared && passwordName.MatchString(name) || holdsPassword(name, v.value) || v.secret != nil && !plainSetting.MatchString(v.value) {
		return rubyValue{}, false
	}
	value, set := s.worker.env.lookup(name)
	return rubyValue{value, set}, true
}

// indexOutsideBrackets finds the first operator that is in no brackets or quotes.
func indexOutsideBrackets(code, operator string) int {
	var depth int
	var quote rune
	for i, r := range code {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '"' || r == '\'':
			quote = r
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case depth == 0 && strings.HasPrefix(code[i:], operator):
			return i
		}
	}
	return -1
}
