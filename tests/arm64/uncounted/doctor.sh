#!/bin/sh
"$DETSHIM" doctor --json >doctor.json
