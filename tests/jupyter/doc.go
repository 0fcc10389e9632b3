// Package jupyter tests the built command as a Jupyter kernel.
//
// protocol_test.go needs only Go: it speaks to the kernel over real sockets with
// the client in client_test.go. python_test.go runs the Python modules beside it,
// which drive the kernel with Jupyter's own client, test suite and JupyterLab, and
// drive the web UI with Chromium.
package jupyter
