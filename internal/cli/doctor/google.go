package doctor

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// ownAccount ends a gcloud command that grants a role. The shell stops unless the user has named the account.
const ownAccount = ` --member="serviceAccount:${SERVICE_ACCOUNT:?the account that nodefall runs as}"`

// googleStatus reads the error of a Google client, or of a wait for one.
func googleStatus(err error) (code codes.Code, cause string) {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return codes.DeadlineExceeded, "no answer in time"
	}
	if reply, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		return reply.GRPCStatus().Code(), reply.GRPCStatus().Message()
	}
	return codes.Unknown, err.Error()
}

func needsProject(f Finding) Finding {
	return f.fix("Name the Google Cloud project", `export NODEFALL_PROJECT="$(gcloud config get-value project)"`)
}

func needsCredentials(f Finding) Finding {
	return f.fix("In a cluster, bind the Pod's service account with Workload Identity. Elsewhere, sign in", "gcloud auth application-default login")
}
