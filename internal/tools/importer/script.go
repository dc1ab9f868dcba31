package importer

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	shellName    = regexp.MustCompile(`^(ba|a|da|z)?sh$`)
	scriptOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	loginOption  = regexp.MustCompile(`^(-[a-z]*l[a-z]*|--login)$`)
	// starters are the words that show the next to be a program, and not the argument of one such as echo.
	starters = []string{"exec", "--", "env", "nice", "nohup", "tini", "dumb-init", "ruby"}
)

// isLoginOption reports an option with which a shell reads a profile, as for rbenv.
func isLoginOption(word string) bool { return loginOption.MatchString(word) }

// findShell returns where a shell is, and the option that its script follows. It returns -1 for none.
func findShell(words []string) (shell, option int) {
	shell = slices.IndexFunc(words, func(word string) bool { return shellName.MatchString(path.Base(word)) })
	for option = shell + 1; shell >= 0 && option < len(words)-1; option++ {
		if scriptOption.MatchString(words[option]) {
			if words[option+1] == "--" && option+2 < len(words) {
				option++
			}
			return shell, option
		}
	}
	return -1, -1
}

// call is the command in a script that starts a stock worker.
type call struct {
	program *program
	// words have their variables expanded where that can be done. The program starts at words[at].
	words []string
	at    int
	// assignments come before the words, as NAME=value.
	assignments []string
	// alone is set if the script does nothing else, and nothing before the program needs a shell.
	alone bool
	// script runs its own arguments in the program's place.
	script string
}

// wrapper returns what comes before the program, for a call that is alone.
func (c *call) wrapper() []string {
	words := c.words[:c.at]
	if len(words) > 0 && words[0] == "exec" {
		words = words[1:]
	}
	if len(c.assignments) == 0 {
		return words
	}
	return slices.Concat([]string{"env"}, c.assignments, words)
}

// findCall returns nil if the script starts no known program. It adds to env what the script sets before that.
func findCall(script string, env *environment) (*call, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, fmt.Errorf("its script cannot be parsed (%w). If it starts a worker, correct it and import again", err)
	}
	var calls []*call
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.DeclClause:
			if len(calls) == 0 {
				assign(node.Args, env)
			}
		case *syntax.CallExpr:
			if len(node.Args) == 0 && len(calls) == 0 {
				assign(node.Assigns, env)
			}
			if c := readCall(script, node, env); c != nil {
				first := file.Stmts[0]
				c.alone = c.alone && len(file.Stmts) == 1 && first.Cmd == node && len(first.Redirs) == 0 && !first.Background
				calls = append(calls, c)
			}
		}
	}
	switch len(calls) {
	case 0:
		return nil, nil
	case 1:
		return calls[0], nil
	}
	return nil, errTwoWorkers
}

func readCall(script string, node *syntax.CallExpr, env *environment) *call {
	sources := make([]string, len(node.Args))
	for i, word := range node.Args {
		sources[i] = strings.Trim(sourceText(script, word), `"'`)
	}
	found, at := findProgram(sources)
	if found == nil || at > 0 && !slices.Contains(starters, path.Base(sources[at-1])) && !assignment.MatchString(sources[at-1]) && !strings.Contains(sources[at], "bin/") {
		return nil
	}
	c := &call{program: found, at: at, words: slices.Clone(sources[:at])}
	for _, word := range node.Args[at:] {
		fields, err := expand.Fields(expansion(env), word)
		if err != nil {
			fields = []string{sourceText(script, word)}
		}
		c.words = append(c.words, fields...)
	}
	c.assignments = assign(node.Assigns, env)
	for _, word := range c.words[:at] {
		if parts := assignment.FindStringSubmatch(word); parts != nil && !strings.ContainsAny(word, "$`") {
			env.set(parts[1], strings.Trim(parts[2], `"'`))
		}
	}
	start, end := node.Args[at].Pos().Offset(), node.End().Offset()
	if at > 0 && path.Base(sources[at-1]) == "ruby" {
		start = node.Args[at-1].Pos().Offset()
	}
	c.script = script[:start] + `"$@"` + script[end:]
	quotedWrapper := at > 0 && strings.ContainsAny(script[node.Args[0].Pos().Offset():start], `"'`)
	c.alone = !quotedWrapper && !strings.ContainsAny(script[node.Pos().Offset():start], "$`~")
	return c
}

// assign applies the assignments to env, and returns those whose values it can tell.
func assign(assignments []*syntax.Assign, env *environment) (known []string) {
	for _, a := range assignments {
		if a.Name == nil || a.Value == nil {
			continue
		}
		// Most of what a script sets is of no concern, so nothing is reported of it until it is looked up.
		quiet := *env
		value, err := expand.Literal(expansion(&quiet), a.Value)
		if err != nil {
			env.variables[a.Name.Value] = variable{}
			continue
		}
		env.set(a.Name.Value, value)
		known = append(known, a.Name.Value+"="+value)
	}
	return known
}

// expansion fails on a variable with no known value and no default, and on any command.
func expansion(env *environment) *expand.Config {
	return &expand.Config{
		NoUnset: true,
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return ""
			}
			return env.first(name)
		}),
		// The kubelet replaces $(NAME) before the shell sees it.
		CmdSubst: func(out io.Writer, subst *syntax.CmdSubst) error {
			if len(subst.Stmts) == 1 {
				if call, isCall := subst.Stmts[0].Cmd.(*syntax.CallExpr); isCall && len(call.Args) == 1 {
					if value, found := env.public(call.Args[0].Lit()); found {
						_, err := io.WriteString(out, value)
						return err
					}
				}
			}
			return errors.ErrUnsupported
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported },
	}
}

func sourceText(script string, node syntax.Node) string {
	return script[node.Pos().Offset():node.End().Offset()]
}
