package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// selection is the flags that pick Queues and jobs.
type selection struct {
	*options
	queueNames []string
	filter     inspect.Filter
}

// target is a Queue whose jobs can be read.
type target struct {
	*inspect.Inspector
	queue *v1alpha1.Queue
}

func (s *selection) addQueueFlags(cmd *cobra.Command) {
	s.addAllNamespaces(cmd)
	s.addQueueFlag(cmd, &s.queueNames, "only this Queue; may be repeated (default: all)")
}

func (s *selection) addFilterFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.filter.Class, "class", "", "only jobs of this class; * matches any text")
	flags.StringVar(&s.filter.Error, "error", "", "only jobs whose last error's class or message contains this text")
	flags.StringVar(&s.filter.Text, "grep", "", "only jobs that contain this text anywhere, as in their arguments")
	// An unset shell variable must not widen a filter.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, name := range []string{"class", "error", "grep"} {
			if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		return nil
	}
}

// eachQueue is eachOf the Queues that the flags pick.
func (s *selection) eachQueue(ctx context.Context, conns *connections, use func(target) error) error {
	queues, err := someQueues(ctx, conns, s.queueNames)
	if err != nil {
		return err
	}
	return eachOf(ctx, conns, queues, use)
}

// eachOf goes on past a Queue that fails, so that one bad Redis hides no other's jobs.
// A job of a list that several of them serve counts as the first one's. use may return errStop.
func eachOf(ctx context.Context, conns *connections, queues []*v1alpha1.Queue, use func(target) error) error {
	var problems []error
	var earlier []*inspect.Inspector
	for _, q := range queues {
		queue, err := conns.open(ctx, q)
		if err == nil {
			inspector := inspect.New(queue).After(earlier)
			earlier = append(earlier, inspector)
			err = use(target{inspector, q})
		}
		if errors.Is(err, errStop) {
			break
		}
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("the Queue %q: %w", q.Name, err))
		}
	}
	return errors.Join(problems...)
}

var (
	errStop  = errors.New("no further Queue is wanted")
	errNoJob = errors.New("no job")
)

// stateChoices writes states for a line of usage.
func stateChoices(states []format.State) string { return strings.Join(stateNames(states), "|") }

func stateNames(states []format.State) []string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	return names
}

func parseStates(names []string) ([]format.State, error) {
	var states []format.State
	for _, name := range names {
		state := format.State(strings.ToLower(name))
		if !slices.Contains(inspect.States, state) {
			return nil, fmt.Errorf("%q is not one of the states %s", name, strings.Join(stateNames(inspect.States), ", "))
		}
		if !slices.Contains(states, state) {
			states = append(states, state)
		}
	}
	return states, nil
}
