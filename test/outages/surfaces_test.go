package outages_test

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
)

func get(ctx context.Context, from *http.Client, url, accept string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Accept", accept)
	response, err := from.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func (s *site) page(c *assert.CollectT, url string) string {
	_, body, err := get(s.Context(), http.DefaultClient, "http://"+url, "*/*")
	require.NoError(c, err)
	return body
}

func (s *site) eventually(check func(c *assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, patience, time.Second)
}

func (s *site) mail(c require.TestingT) *v1alpha1.Queue {
	var q v1alpha1.Queue
	require.NoError(c, admin.Get(s.Context(), client.ObjectKey{Namespace: s.namespace, Name: "mail"}, &q))
	return &q
}

// table returns the Queue's row of `kubectl get -o wide`, which the API server lays out.
func (s *site) table(c *assert.CollectT) map[string]any {
	from, err := rest.HTTPClientFor(apiServer)
	require.NoError(c, err)
	url := strings.TrimSuffix(apiServer.Host, "/") + "/apis/drover.dev/v1alpha1/namespaces/" + s.namespace + "/queues/mail"
	_, body, err := get(s.Context(), from, url, "application/json;as=Table;v=v1;g=meta.k8s.io")
	require.NoError(c, err)
	var table metav1.Table
	require.NoError(c, json.Unmarshal([]byte(body), &table))
	row := map[string]any{}
	for i, column := range table.ColumnDefinitions {
		row[column.Name] = table.Rows[0].Cells[i]
	}
	return row
}

// status returns the state and then the warnings, as `drover status` gives them.
func (s *site) status(c require.TestingT) []health.Finding {
	out, complaints, _ := s.drover("status", "mail", "-o", "json")
	var rows []struct {
		Status   health.State
		Reason   string
		Warnings []health.Finding
	}
	require.NoError(c, json.Unmarshal([]byte(out), &rows), complaints)
	return append([]health.Finding{{State: rows[0].Status, Cause: rows[0].Reason}}, rows[0].Warnings...)
}

func isWarning(state health.State) bool {
	return state == health.SharedList || state == health.UnservedLists
}

// everySurfaceSays returns the Queue once the conditions, the table, the CLI, the dashboard and the metrics agree on a state and its cause.
func (s *site) everySurfaceSays(state health.State) (q *v1alpha1.Queue) {
	s.Helper()
	kind, column, began := v1alpha1.ConditionServing, "Status", time.Now()
	if isWarning(state) {
		kind, column = v1alpha1.ConditionWarning, "Warning"
	}
	s.eventually(func(c *assert.CollectT) {
		q = s.mail(c)
		said := meta.FindStatusCondition(q.Status.Conditions, kind)
		require.NotNil(c, said)
		require.Equal(c, string(state), said.Reason, said.Message)
		row, status := s.table(c), s.status(c)
		assert.Equal(c, said.Reason, row[column])
		page := html.UnescapeString(s.page(c, s.dashboard+"/queues/"+s.namespace+"/mail"))
		assert.True(c, strings.Contains(page, `data-state="`+said.Reason+`"`), "the dashboard's state")
		if state == health.Ready {
			assert.Equal(c, []any{"True", "True", nil}, []any{row["Ready"], row["Serving"], row["Warning"]})
			assert.Equal(c, []health.Finding{{State: state, Cause: q.Status.ReplicasReason}}, status)
		} else {
			if !isWarning(state) {
				assert.Equal(c, said.Message, row["Cause"])
				status = status[:1]
			}
			assert.Contains(c, status, health.Finding{State: state, Cause: said.Message})
			// The dashboard names an unserved list, which a condition may not.
			assert.True(c, strings.Contains(page, said.Message) || state == health.UnservedLists && strings.Contains(page, "renamed"), "the dashboard's cause")
		}
		if state == health.OperatorDown {
			return // Its metrics are gone, which is what the alert goes by.
		}
		series := fmt.Sprintf(`drover_queue_state{namespace=%q,queue="mail",severity=%q,state=%q} 1`, s.namespace, state.Severity(), state)
		if isWarning(state) {
			series = fmt.Sprintf(`drover_queue_condition{condition="Warning",namespace=%q,queue="mail",reason=%q,status="True"} 1`, s.namespace, state)
		}
		assert.True(c, strings.Contains(s.page(c, s.options.MetricsAddress+"/metrics"), series), series)
	})
	s.Logf("%s on every surface after %s", state, time.Since(began).Round(time.Second))
	return q
}

// firing returns the severities of the alerts that fire for the site, by name.
func (s *site) firing(c *assert.CollectT) map[string]string {
	var reply struct {
		Data struct {
			Alerts []struct {
				State  string
				Labels map[string]string
			}
		}
	}
	require.NoError(c, json.Unmarshal([]byte(s.page(c, s.prometheus+"/api/v1/alerts")), &reply))
	alerts := map[string]string{}
	for _, alert := range reply.Data.Alerts {
		if namespace := alert.Labels["namespace"]; alert.State == "firing" && (namespace == s.namespace || namespace == "") {
			alerts[alert.Labels["alertname"]] = alert.Labels["severity"]
		}
	}
	return alerts
}
