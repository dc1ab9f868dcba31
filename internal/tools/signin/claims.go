package signin

import (
	"errors"
	"fmt"
	"strings"
)

// reserved starts the names of Kubernetes's own users and groups, such as system:masters.
const reserved = "system:"

// Person is a user and their groups, as RBAC knows them.
type Person struct {
	Name   string
	Groups []string
}

// Claims turns an ID token into a Person, as the API server's --oidc flags of the same names do.
type Claims struct {
	Username string
	// UsernamePrefix is "-" for none. If it is empty, an email has none, and any other name has the issuer and "#".
	UsernamePrefix string
	// Groups is empty if no claim is believed about groups.
	Groups       string
	GroupsPrefix string
}

func (c Claims) check() error {
	switch {
	case c.Username == "":
		return errors.New("the username claim is missing")
	case strings.HasPrefix(c.UsernamePrefix, reserved) || strings.HasPrefix(c.GroupsPrefix, reserved):
		return fmt.Errorf("no prefix may start with %q, which Kubernetes keeps for itself", reserved)
	default:
		return nil
	}
}

func (c Claims) person(issuer string, claims map[string]any) (Person, error) {
	name, _ := claims[c.Username].(string)
	if name == "" {
		return Person{}, fmt.Errorf("the provider's ID token has no %q claim", c.Username)
	}
	if c.Username == "email" && claims["email_verified"] != true {
		return Person{}, errors.New("the provider has not verified your email address")
	}
	person := Person{Name: c.usernamePrefix(issuer) + name}
	if strings.HasPrefix(person.Name, reserved) {
		return Person{}, fmt.Errorf("your name starts with %q, which Kubernetes keeps for itself", reserved)
	}
	if c.Groups == "" || claims[c.Groups] == nil {
		return person, nil
	}
	groups, several := claims[c.Groups].([]any)
	if !several {
		groups = []any{claims[c.Groups]}
	}
	for _, claimed := range groups {
		group, isText := claimed.(string)
		if !isText {
			return Person{}, fmt.Errorf("the %q claim of the provider's ID token is not a list of names", c.Groups)
		}
		if group = c.GroupsPrefix + group; !strings.HasPrefix(group, reserved) {
			person.Groups = append(person.Groups, group)
		}
	}
	return person, nil
}

func (c Claims) usernamePrefix(issuer string) string {
	switch {
	case c.UsernamePrefix == "-":
		return ""
	case c.UsernamePrefix == "" && c.Username != "email":
		return issuer + "#"
	default:
		return c.UsernamePrefix
	}
}
