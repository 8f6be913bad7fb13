package bus

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
)

// Caller carries an encoded request to the coordinator and brings back its reply.
type Caller interface {
	Call(ctx context.Context, verb string, request []byte) (reply []byte, err error)
}

// Verb is one thing that can be asked of a coordinator. Every verb is safe to repeat.
type Verb[Request, Reply any] struct {
	name string
	// role is the least that may use it.
	role Role
}

// Call makes one attempt. An error that the coordinator answered with is a *job.Error.
func (v Verb[Request, Reply]) Call(ctx context.Context, caller Caller, request Request) (reply Reply, err error) {
	data, err := encode(request)
	if err != nil {
		return reply, err
	}
	if data, err = caller.Call(ctx, v.name, data); err != nil {
		return reply, err
	}
	return decode[Reply](data)
}

// Handle makes handle answer the verb.
func (v Verb[Request, Reply]) Handle(handlers Handlers, handle func(context.Context, Request) (Reply, error)) {
	handlers[v.name] = handler{role: v.role, serve: func(ctx context.Context, data []byte) ([]byte, error) {
		request, err := decode[Request](data)
		if err != nil {
			return nil, err
		}
		reply, err := handle(ctx, request)
		if err != nil {
			return nil, err
		}
		return encode(reply)
	}}
}

type handler struct {
	role  Role
	serve func(ctx context.Context, request []byte) ([]byte, error)
}

// Handlers answers verbs. As a [Caller] it serves the process that owns the store.
type Handlers map[string]handler

// Call answers a request with an admin's rights.
func (h Handlers) Call(ctx context.Context, verb string, request []byte) ([]byte, error) {
	handler, known := h[verb]
	if !known {
		return nil, fmt.Errorf("the coordinator does not know the request %q", verb)
	}
	return handler.serve(ctx, request)
}

func encode[T any](message T) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(message)
	return data.Bytes(), err
}

func decode[T any](data []byte) (message T, err error) {
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&message); err != nil {
		return message, fmt.Errorf("unreadable message: %w", err)
	}
	return message, nil
}
