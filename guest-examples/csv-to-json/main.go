// Turns CSV with a header row into a JSON array of objects. It is a plain program, and needs no SDK.
//
//	jobcell config set separator ';' --type csv-to-json
package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// No retry can mend a bad payload, and this status abandons the job.
const badData = 65

func main() {
	payload, err := io.ReadAll(os.Stdin)
	if err != nil {
		panic(err)
	}
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(payload, []byte("\ufeff"))))
	if separator := []rune(os.Getenv("JOBCELL_CONFIG_separator")); len(separator) > 0 {
		reader.Comma = separator[0]
	}
	rows, err := reader.ReadAll()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(badData)
	}

	objects := []map[string]string{}
	for _, row := range rows[min(1, len(rows)):] {
		object := map[string]string{}
		for column, name := range rows[0] {
			object[name] = row[column]
		}
		objects = append(objects, object)
	}
	if err := json.NewEncoder(os.Stdout).Encode(objects); err != nil {
		panic(err)
	}
}
