package redfish

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stmcginnis/gofish/common"

	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

const maxMessage = 500

// statusOf returns the HTTP status of a BMC's refusal, and zero for any other error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*common.Error](err); ok {
		return refusal.HTTPReturnedStatusCode
	}
	return 0
}

func hasStatus(err error, statuses ...int) bool { return slices.Contains(statuses, statusOf(err)) }

// mentions reports whether a BMC's refusal holds one of the words, in a message, an id or a property's name.
func mentions(err error, words ...string) bool {
	var said string
	if refusal, ok := errors.AsType[*common.Error](err); ok {
		said = refusal.Error()
	} else if failure, ok := errors.AsType[taskFailure](err); ok {
		said = fmt.Sprint([]message(failure))
	}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
}

// undelivered reports a request for which no connection could be made.
func undelivered(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial"
}

func lacksTLS(err error) bool {
	return errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, new(tls.RecordHeaderError))
}

// misdirected reports a failure that only a change to the host's entry can mend.
func misdirected(err error) bool {
	return lacksTLS(err) || errors.Is(err, errRedirect) || errors.As(err, new(*tls.CertificateVerificationError))
}

// explain words an error for the operator, with what to do about it.
func (t Target) explain(ctx context.Context, err error, limit time.Duration) string {
	text := err.Error()
	if refusal, ok := errors.AsType[*common.Error](err); ok {
		text = strings.Replace(text, refusal.Error(), describe(refusal), 1)
	}
	text = t.clean(text)
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case hasStatus(err, http.StatusUnauthorized):
		text = fmt.Sprintf("the BMC refused the password of the user %q: check bmc.username and bmc.password", t.Username)
	case untrusted:
		text = fmt.Sprintf("the BMC's certificate is not trusted (%v): give its CA with --bmc-ca, or set bmc.disableCertificateVerification: true", certificate.Err)
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && statusOf(err) == 0 && !busy(err):
		text = fmt.Sprintf("the BMC had not finished after %s: if it is only slow, raise --timeout", limit)
	case errors.Is(ctx.Err(), context.Canceled) && statusOf(err) == 0:
		text = "interrupted"
	case undelivered(err):
		text = fmt.Sprintf("cannot reach %s (%v): check bmc.address, and this machine's route to it", t.Address.Host, network.Err)
	case lacksTLS(err):
		text = "the BMC does not speak TLS on that port: end the address's scheme with +http"
	}
	return text
}

func describe(refusal *common.Error) string {
	infos := refusal.ExtendedInfos
	// An iDRAC may give one message in place of a list. gofish then leaves the whole body in Message.
	var single struct {
		Error struct {
			Info *common.ErrExtendedInfo `json:"@Message.ExtendedInfo"`
		}
	}
	if json.Unmarshal([]byte(refusal.Message), &single) == nil && single.Error.Info != nil {
		infos = append(infos, *single.Error.Info)
	}
	var words []string
	for _, info := range infos {
		if info.Message != "" {
			words = append(words, info.Message)
		} else {
			words = append(words, info.MessageID)
		}
	}
	if len(words) == 0 {
		words = []string{refusal.Message}
	}
	status := refusal.HTTPReturnedStatusCode
	return fmt.Sprintf("the BMC answered %d %s: %s", status, http.StatusText(status), strings.Join(words, " "))
}

// clean makes a BMC's words fit to print: one short line, without the password if the BMC echoed it.
func (t Target) clean(text string) string {
	runes := []rune(prose.Line(redact.New(nil, t.Password).Message(text)))
	if len(runes) > maxMessage {
		return string(runes[:maxMessage]) + "..."
	}
	return string(runes)
}
