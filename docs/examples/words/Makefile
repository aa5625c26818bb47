# -fno-inline keeps these small functions apart in a profile.
CFLAGS = -O2 -g -fno-inline

all: words text.txt

text.txt:
	awk 'BEGIN { for (i = 0; i < 50000; i++) print "Word" i * i % 997 }' >$@
