package cli

import (
	"strings"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

// printKeys follows the table of Queues. It prints nothing unless jobs wait under fairness or rules.
func (c *statusCommand) printKeys(statuses []queueStatus) error {
	rows := &table{out: c.Out, header: c.withNamespace("NAMESPACE", "QUEUE", "LIMIT", "KEY", "JOBS", "HELD", "WHY")}
	for _, s := range statuses {
		for _, key := range s.BusiestKeys {
			var why string
			if key.Hold != nil {
				why = key.Hold.Cause(s.at)
			}
			rows.add(c.withNamespace(s.Namespace, s.Name, key.Limit(), key.Name(), countCell(&key.Jobs), countCell(&key.Held), why)...)
		}
	}
	return c.printBelow(rows)
}

// countCell is empty for a count that is not known.
func countCell(c *inspect.Count) string {
	if c == nil {
		return ""
	}
	return strings.ReplaceAll(c.String(), ",", "")
}
