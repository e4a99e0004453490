timezone: Europe/Berlin

x-patient: &patient
  misfire: skip
  misfire_threshold: 10m

defaults:
  group: reports

calendars:
  closed:
    description: Shop closed
    dates: [2027-12-24]
    days_of_year: [01-01]
    days_of_month: [-1]
    weekdays: sun
    between: 02:00-03:00
    cron: "* 4 * * *"
    holidays: NO
    timezone: Europe/Oslo

schedules:
  nightly:
    <<: *patient
    task: reports.build
    description: Größe der Berichte
    cron: ["30 1 * * MON-FRI", "0 0 12 L * ?"]
    calendar: closed
    args: [1, 2.5, eu]
    kwargs: {full: true, limit: {__type__: decimal, __value__: "1.50"}}
    queue: reports
    options: {expires: 1h, headers: {team: finance}}
    overlap: skip
    jitter: 30s
    priority: 7
    recover: true
    pause_after_failures: 3
    renamed_from: daily
    then:
      - run: mail
        on: always
        delay: 5m
        not_before: 06:00
        timezone: UTC
        kwargs: {cc: ops}
        priority: 9
  mail:
    task: reports.mail
  poll:
    task: reports.poll
    every: 15m
    between: 09:00-17:00
    weekdays: mon-fri
    start_at: 2027-01-01
    end_at: 2090-12-31 18:00
    max_runs: 1000
    paused: true
  mixed:
    task: reports.mixed
    timezone: America/New_York
    triggers:
      both-days: {cron: "0 9 1 * MON", dialect: celery}
      hourly: {every: 1h, relative: true, kwargs: {quick: true}}
      launch: {at: 2089-03-04 09:30}
      payday: {rrule: "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9"}
      dawn: {solar: {event: sunrise, latitude: 52.5, longitude: 13.4}}
