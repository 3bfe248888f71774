package fabric

import (
	"strings"

	"github.com/miekg/dns"
)

// resolve answers a DNS query from records alone. It returns nil for a message that is not a query.
func resolve(records []Record, query []byte) []byte {
	var q dns.Msg
	if q.Unpack(query) != nil || q.Response || len(q.Question) != 1 {
		return nil
	}
	reply := new(dns.Msg).SetRcode(&q, dns.RcodeNameError)
	reply.Authoritative, reply.RecursionAvailable = true, true
	question := q.Question[0]
	name := dns.CanonicalName(question.Name)
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET, Ttl: 60}
	for _, r := range records {
		owner := dns.CanonicalName(r.Name)
		suffix, wildcard := strings.CutPrefix(owner, "*")
		if reverse, _ := dns.ReverseAddr(r.Addr.String()); name == reverse && !wildcard {
			reply.Rcode = dns.RcodeSuccess
			if question.Qtype == dns.TypePTR {
				reply.Answer = []dns.RR{&dns.PTR{Hdr: header, Ptr: owner}}
			}
			break
		}
		if name != owner && (!wildcard || !strings.HasSuffix(name, suffix)) {
			continue
		}
		reply.Rcode = dns.RcodeSuccess
		switch {
		case question.Qtype == dns.TypeA && r.Addr.Is4():
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: r.Addr.AsSlice()})
		case question.Qtype == dns.TypeAAAA && r.Addr.Is6():
			reply.Answer = append(reply.Answer, &dns.AAAA{Hdr: header, AAAA: r.Addr.AsSlice()})
		}
	}
	packed, _ := reply.Pack()
	return packed
}
