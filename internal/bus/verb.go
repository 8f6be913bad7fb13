package bus

import (
	"context"
	"fmt"
)

// Caller carries a request to the coordinator, and sets what reply points to.
type Caller interface {
	Call(ctx context.Context, verb string, request, reply any) error
}

// Verb is one thing that can be asked of a coordinator. Every verb is safe to repeat.
type Verb[Request, Reply any] struct {
	name string
	// role is the least that may use it.
	role Role
}

// Call makes one attempt. An error that the coordinator answered with is a *job.Error.
func (v Verb[Request, Reply]) Call(ctx context.Context, caller Caller, request Request) (reply Reply, err error) {
	err = caller.Call(ctx, v.name, request, &reply)
	return reply, err
}

// Handle makes handle answer the verb.
func (v Verb[Request, Reply]) Handle(handlers Handlers, handle func(context.Context, Request) (Reply, error)) {
	handlers[v.name] = handler{
		role: v.role,
		direct: func(ctx context.Context, request, reply any) (err error) {
			*reply.(*Reply), err = handle(ctx, request.(Request))
			return err
		},
		encoded: func(ctx context.Context, data []byte) (Pieces, error) {
			var request Request
			if err := decode(data, &request); err != nil {
				return nil, err
			}
			reply, err := handle(ctx, request)
			if err != nil {
				return nil, err
			}
			return encode(reply)
		},
	}
}

type handler struct {
	role    Role
	direct  func(ctx context.Context, request, reply any) error
	encoded func(ctx context.Context, request []byte) (Pieces, error)
}

// Handlers answers verbs. As a [Caller] it serves the process that owns the store,
// which then shares its requests and replies instead of copying them.
type Handlers map[string]handler

// Call answers a request with an admin's rights.
func (h Handlers) Call(ctx context.Context, verb string, request, reply any) error {
	return h[verb].direct(ctx, request, reply)
}

func (h Handlers) answer(ctx context.Context, verb string, request []byte) (Pieces, error) {
	handler, known := h[verb]
	if !known {
		return nil, fmt.Errorf("the coordinator does not know the request %q", verb)
	}
	return handler.encoded(ctx, request)
}

// Channel carries encoded requests, and brings back encoded replies.
type Channel func(ctx context.Context, verb string, request Pieces) (reply []byte, err error)

// Call implements [Caller].
func (exchange Channel) Call(ctx context.Context, verb string, request, reply any) error {
	encoded, err := encode(request)
	if err != nil {
		return err
	}
	data, err := exchange(ctx, verb, encoded)
	if err != nil {
		return err
	}
	return decode(data, reply)
}
