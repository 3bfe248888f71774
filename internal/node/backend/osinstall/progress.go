package osinstall

import (
	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

// writeShare is the part of a host's progress that the write makes up, in percent.
const writeShare = 95

var stages = []string{stageStarting, stageWriting, stageRebooting}

// hostStatus says how a host stands in an attempt, which is in this phase. A host that waits for another attempt
// gets no status, so that the service says whether it is ready for one.
func hostStatus(h backend.Host, e entry, attempt string, phase api.Phase) backend.HostStatus {
	stopped := phase == api.PhaseFailed || phase == api.PhaseCancelled
	hs := backend.HostStatus{Status: "installing-in-progress", Stage: stageWriting, Stages: stages}
	switch {
	case e.Failure != "":
		hs.Status, hs.Stage, hs.Detail = "error", stageFailed, e.Failure
		if h.Work.Attempt == attempt {
			hs.Reached = h.Work.Stage
		}
	case h.BootID != e.BootID:
		hs.Status, hs.Stage, hs.Percent = "installing-pending-user-action", stageRebooting, writeShare
		hs.Detail = "The disk is written, but the host has booted the image again. Eject the image and reboot it."
	case e.Rebooting:
		hs.Status, hs.Stage, hs.Percent = "installed", stageRebooting, 100
	case e.Written && stopped:
		return writtenEarlier()
	case e.Written:
		hs.Percent, hs.Detail = writeShare, "The disk is written. The host reboots once every disk is."
	case h.Work.Attempt == attempt:
		hs.Stage, hs.Percent, hs.Detail = h.Work.Stage, h.Work.Percent*writeShare/100, h.Work.Detail
	case writing(h.Work):
		return writingEarlier(h.Work)
	case written(h.Work) && stopped:
		return writtenEarlier()
	case written(h.Work):
		hs.Percent, hs.Detail = writeShare, "An earlier attempt wrote a disk. The host has yet to take up this one."
	case phase == api.PhaseCancelled:
		hs.Status, hs.Stage = "cancelled", ""
	case stopped:
		return backend.HostStatus{}
	default:
		hs.Status, hs.Stage = "installing", stageStarting
	}
	return hs
}

func writing(w api.Work) bool { return w.Attempt != "" && !w.Failed && w.Percent < 100 }

func written(w api.Work) bool { return w.Attempt != "" && !w.Failed && w.Percent == 100 }

func writingEarlier(w api.Work) backend.HostStatus {
	return backend.HostStatus{
		Status: "installing-in-progress", Stage: w.Stage, Stages: stages, Percent: w.Percent * writeShare / 100,
		Detail: "The host is finishing the write of an earlier attempt.",
	}
}

func writtenEarlier() backend.HostStatus {
	return backend.HostStatus{
		Stage: stageWriting, Stages: stages, Percent: writeShare,
		Detail: "The disk is written. The host does not reboot until another attempt succeeds.",
	}
}

// forgottenWork describes the hosts that acted on an attempt from before the rendezvous host rebooted.
func forgottenWork(in backend.Intent) map[string]backend.HostStatus {
	hosts := map[string]backend.HostStatus{}
	for _, h := range in.Hosts {
		warn := func(hs backend.HostStatus, message, fix string) {
			hs.Checks = []api.Check{{ID: "earlier-write", Category: "hardware", Status: api.Failure, Advisory: true, Message: message, Fix: fix}}
			hosts[h.ID] = hs
		}
		switch w := h.Work; {
		case w.Failed:
			warn(backend.HostStatus{}, "An earlier attempt failed on this host: "+w.Detail, "Mend that, or choose another disk.")
		case w.Stage == stageRebooting:
			hosts[h.ID] = backend.HostStatus{Status: "installing-in-progress", Stage: stageRebooting, Stages: stages, Percent: writeShare}
		case writing(w):
			warn(writingEarlier(w), "The host is still writing its disk for an earlier attempt.", "Leave it on. A new attempt waits for that write to end.")
		case written(w):
			hosts[h.ID] = writtenEarlier()
		}
	}
	return hosts
}
