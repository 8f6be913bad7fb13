package external

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bip/bip/pkg/job"
)

// Offer says what runs under a model's name.
type Offer struct {
	Name string
	// Version is empty if the offer serves every version.
	Version string
	// Target is the http or https URL of a UM-Bridge server, or else a command for the
	// system's shell. A URL's fragment, if any, is the server's own name for the model.
	Target string
}

// Model returns the offer's name and version.
func (o Offer) Model() job.Model { return job.Model{Name: o.Name, Version: o.Version} }

// Models returns the name and version of each offer.
func Models(offers []Offer) (models []job.Model) {
	for _, offer := range offers {
		models = append(models, offer.Model())
	}
	return models
}

func (o Offer) isURL() bool {
	scheme, _, found := strings.Cut(o.Target, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// ParseOffers reads texts of the form NAME=TARGET or NAME@VERSION=TARGET.
func ParseOffers(texts []string) ([]Offer, error) {
	var offers []Offer
	for _, text := range texts {
		offer, err := parseOffer(text)
		if err == nil && slices.ContainsFunc(offers, func(o Offer) bool { return o.Model() == offer.Model() }) {
			err = fmt.Errorf("%s is offered twice", offer.Model())
		}
		if err != nil {
			return nil, job.Invalidf("--model %q: %v", text, err)
		}
		offers = append(offers, offer)
	}
	return offers, nil
}

func parseOffer(text string) (Offer, error) {
	model, target, _ := strings.Cut(text, "=")
	name, version, versioned := strings.Cut(model, "@")
	o := Offer{Name: strings.TrimSpace(name), Version: strings.TrimSpace(version), Target: strings.TrimSpace(target)}
	if o.Name == "" || o.Target == "" || versioned && o.Version == "" || strings.Contains(o.Name, "://") || strings.ContainsFunc(model, unicode.IsControl) {
		return o, errors.New("write NAME=COMMAND or NAME=URL, such as heat=./solver or heat@2=http://localhost:4242")
	}
	if o.isURL() {
		if u, err := url.Parse(o.Target); err != nil || u.Hostname() == "" {
			return o, errors.New("that is not a URL; write it like http://localhost:4242")
		}
	} else if hostPort.MatchString(o.Target) {
		return o, fmt.Errorf("a server's address starts with http://, as in %s=http://%s", model, o.Target)
	}
	return o, nil
}

var hostPort = regexp.MustCompile(`^[\w.-]+:\d+/?$`)
