package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/miekg/dns"
)

// resolver asks one DNS server, or the workstation's own resolver when server is empty. A name that does not exist
// gives no records and no error.
type resolver struct{ server string }

func (r resolver) addresses(ctx context.Context, name string) ([]netip.Addr, error) {
	if r.server == "" {
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", name)
		for i := range found {
			found[i] = found[i].Unmap()
		}
		return found, unlessNotFound(err)
	}
	records, err := r.ask(ctx, dns.Fqdn(name), dns.TypeA)
	var found []netip.Addr
	for _, record := range records {
		if a, ok := record.(*dns.A); ok {
			ip, _ := netip.AddrFromSlice(a.A.To4())
			found = append(found, ip)
		}
	}
	return found, err
}

// names returns the PTR records of ip, in lower case and without the final dot.
func (r resolver) names(ctx context.Context, ip netip.Addr) (names []string, err error) {
	if r.server == "" {
		names, err = net.DefaultResolver.LookupAddr(ctx, ip.String())
		err = unlessNotFound(err)
	} else {
		reverse, _ := dns.ReverseAddr(ip.String())
		var records []dns.RR
		records, err = r.ask(ctx, reverse, dns.TypePTR)
		for _, record := range records {
			if ptr, ok := record.(*dns.PTR); ok {
				names = append(names, ptr.Ptr)
			}
		}
	}
	for i, name := range names {
		names[i] = strings.ToLower(strings.TrimSuffix(name, "."))
	}
	return names, err
}

func (r resolver) ask(ctx context.Context, name string, recordType uint16) ([]dns.RR, error) {
	question := new(dns.Msg).SetQuestion(name, recordType)
	answer, _, err := new(dns.Client).ExchangeContext(ctx, question, r.server)
	if err != nil || answer.Truncated {
		answer, _, err = (&dns.Client{Net: "tcp"}).ExchangeContext(ctx, question, r.server)
	}
	if err != nil {
		return nil, fmt.Errorf("the DNS server %s does not answer: %w", r.server, err)
	}
	if answer.Rcode != dns.RcodeSuccess && answer.Rcode != dns.RcodeNameError {
		return nil, fmt.Errorf("the DNS server %s answers %s", r.server, dns.RcodeToString[answer.Rcode])
	}
	return answer.Answer, nil
}

func unlessNotFound(err error) error {
	if failure, ok := errors.AsType[*net.DNSError](err); ok && failure.IsNotFound {
		return nil
	}
	return err
}
