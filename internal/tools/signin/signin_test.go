package signin

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClaimsMakeAPerson(t *testing.T) {
	t.Parallel()
	email, bare := Claims{Username: "email"}, Claims{Username: "sub", UsernamePrefix: "-", Groups: "groups"}
	for _, c := range []struct {
		rules   Claims
		token   string
		want    Person
		refusal string
	}{
		{rules: email, token: `{"email": "a@b.example", "email_verified": true, "groups": ["x"], "": ["x"]}`, want: Person{Name: "a@b.example"}},
		{rules: email, token: `{"email": "a@b.example", "email_verified": false}`, refusal: "not verified"},
		{rules: email, token: `{"email": "a@b.example", "email_verified": "false"}`, refusal: "not verified"},
		{rules: email, token: `{"email": "a@b.example"}`, refusal: "not verified"},
		{rules: email, token: `{"sub": "a", "email_verified": true}`, refusal: `no "email" claim`},
		{rules: Claims{Username: "sub"}, token: `{"sub": "system:admin"}`, want: Person{Name: "https://id.example#system:admin"}},
		{rules: bare, token: `{"sub": 7}`, refusal: `no "sub" claim`},
		{rules: bare, token: `{"sub": "system:kube-scheduler"}`, refusal: `starts with "system:"`},
		{rules: Claims{Username: "sub", UsernamePrefix: "sys"}, token: `{"sub": "tem:admin"}`, refusal: `starts with "system:"`},
		{rules: bare, token: `{"sub": "a", "groups": ["system:masters", "ops"]}`, want: Person{"a", []string{"ops"}}},
		{rules: bare, token: `{"sub": "a", "groups": "ops"}`, want: Person{"a", []string{"ops"}}},
		{rules: bare, token: `{"sub": "a", "groups": [{"name": "ops"}]}`, refusal: "not a list of names"},
		{
			rules: Claims{Username: "sub", UsernamePrefix: "id:", Groups: "teams", GroupsPrefix: "system"},
			token: `{"sub": "a", "teams": [":masters", "s"]}`, want: Person{"id:a", []string{"systems"}},
		},
	} {
		var claims map[string]any
		require.NoError(t, json.Unmarshal([]byte(c.token), &claims))
		person, err := c.rules.person("https://id.example", claims)
		assert.Equal(t, c.want, person, c.token)
		if c.refusal == "" {
			assert.NoError(t, err, c.token)
		} else {
			assert.ErrorContains(t, err, c.refusal, c.token)
		}
	}
}

func TestBadConfigSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	for complaint, spoil := range map[string]func(*Config){
		`not "http://jobs.example"`:         func(c *Config) { c.URL = "http://jobs.example" },
		`not "https://jobs.example/drover"`: func(c *Config) { c.URL += "/drover" },
		"the issuer must be an https://":    func(c *Config) { c.Issuer = "http://127.0.0.1" },
		"the client id is missing":          func(c *Config) { c.ClientID = "" },
		"a session must last":               func(c *Config) { c.SessionLife = 0 },
		"the username claim is missing":     func(c *Config) { c.Claims.Username = "" },
		`no prefix may start with "system:`: func(c *Config) { c.Claims.GroupsPrefix = "system:" },
		"holds no certificate":              func(*Config) {},
	} {
		// The CA is no certificate, so none of these gets as far as asking the issuer.
		config := Config{
			URL: "https://jobs.example", Issuer: "https://127.0.0.1", ClientID: "drover", CAFile: "gate.go",
			Claims: Claims{Username: "email"}, SessionLife: time.Hour,
		}
		spoil(&config)
		_, err := New(t.Context(), config)
		assert.ErrorContains(t, err, complaint)
	}
}
