# yaml-language-server: $schema=../../celery_mongo_beat/schedules.schema.json
timezone: Europe/Berlin

calendars:
  days-off: {weekdays: sat-sun, holidays: DE}

schedules:
  quick-report:
    task: reports.build
    every: 4s
    overlap: skip
    then: mail-report

  nightly-report:
    task: reports.build
    kwargs: {full: true}
    cron: "30 2 * * *"
    calendar: days-off
    then:
      - run: mail-report
        not_before: "06:00"

  mail-report:
    description: Has no trigger of its own, and runs when a report is built.
    task: reports.mail
    kwargs: {to: finance}
