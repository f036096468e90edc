<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="2" failures="1" errors="0" skipped="0" time="0.076"><testsuite name="conv_fprop" tests="2" failures="1" errors="0" skipped="0" time="0.076"><testcase name="job-1" classname="conv_fprop" time="0.043"/><testcase name="job-2" classname="conv_fprop" time="0.033"><failure message="3 of 6 outputs differ" type="mismatch">  first   y[n=0, k=0, p=0, q=0]  expected 29009 (0x7151)  got 32767 (0x7fff)
          written to 0x00000000 at cycle 164
  replay  convdv run sim/failures/job-2/job.toml --device device.py --waves</failure></testcase></testsuite></testsuites>
