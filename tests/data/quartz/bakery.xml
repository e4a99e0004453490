<?xml version="1.0" encoding="UTF-8"?>
<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0">
  <schedule>
    <trigger>
      <cron>
        <name>weekdays</name>
        <description>Before the shop opens</description>
        <job-name>bake</job-name>
        <job-group>north</job-group>
        <priority>9</priority>
        <job-data-map>
          <entry><key>loaves</key><value>80</value></entry>
        </job-data-map>
        <start-time>2090-01-01T00:00:00Z</start-time>
        <misfire-instruction>MISFIRE_INSTRUCTION_DO_NOTHING</misfire-instruction>
        <cron-expression>0 30 4 ? * 2-6</cron-expression>
        <time-zone>Europe/Berlin</time-zone>
      </cron>
    </trigger>
    <job>
      <name>bake</name>
      <group>north</group>
      <description>Brötchen &amp; rye</description>
      <job-class>com.bakery.jobs.BakeJob</job-class>
      <durability>true</durability>
      <recover>true</recover>
      <job-data-map>
        <entry><key>loaves</key><value>40</value></entry>
        <entry><key>country</key><value>NO</value></entry>
      </job-data-map>
    </job>
    <job>
      <name>bake</name>
      <group>south</group>
      <job-class>com.bakery.jobs.BakeJob</job-class>
    </job>
  </schedule>
  <schedule>
    <job>
      <name>sweep</name>
      <job-class>com.bakery.jobs.Chores$SweepJob</job-class>
    </job>
    <trigger>
      <simple>
        <name>daily</name>
        <job-name>bake</job-name>
        <job-group>south</job-group>
        <start-time>2090-03-25T06:00:00+01:00</start-time>
        <end-time>2090-12-31T18:00:00+01:00</end-time>
        <repeat-count>-1</repeat-count>
        <repeat-interval>86400000</repeat-interval>
      </simple>
    </trigger>
  </schedule>
</job-scheduling-data>
