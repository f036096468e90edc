<?xml version='1.0' encoding='UTF-8'?>
<testsuites><testsuite name="run" tests="2" errors="0" failures="1" skipped="0" time="0.119"><testcase name="right" classname="run" time="0.063"/><testcase name="wrong" classname="run" time="0.056"><failure message="12 of 12 outputs differ from the job's expect, all off by one" type="expect">  first   y[n=0, k=0, p=0, q=0]  expected 32268 (0x00007e0c)  got 32267 (0x00007e0b)
          written to 0x848bffe4 at cycle 100
  replay  convdv run run/failures/wrong/job.toml --waves</failure></testcase></testsuite></testsuites>