package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

type object = map[string]any

// serve answers the requests of UM-Bridge 1.0 for one model, which has no derivatives.
func serve(address string) error {
	mux := http.NewServeMux()
	for pattern, body := range map[string]object{
		"GET /Info":         {"protocolVersion": 1.0, "models": []string{"heat"}},
		"POST /ModelInfo":   {"support": object{"Evaluate": true, "Gradient": false, "ApplyJacobian": false, "ApplyHessian": false}},
		"POST /InputSizes":  {"inputSizes": []int{2}},
		"POST /OutputSizes": {"outputSizes": []int{len(sensors)}},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, body) })
	}
	mux.HandleFunc("POST /Evaluate", func(w http.ResponseWriter, r *http.Request) {
		if t, err := evaluate(r); err != nil {
			reply(w, http.StatusBadRequest, object{"error": object{"type": "InvalidInput", "message": err.Error()}})
		} else {
			reply(w, http.StatusOK, object{"output": [][]float64{t}})
		}
	})
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return (&http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}).Serve(listener)
}

func evaluate(r *http.Request) ([]float64, error) {
	var request struct{ Input [][]float64 }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	if len(request.Input) != 1 || len(request.Input[0]) != 2 {
		return nil, errors.New("the input is one vector of two conductivities")
	}
	return temperatures(request.Input[0][0], request.Input[0][1])
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone needs no answer
}
