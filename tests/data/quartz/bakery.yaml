schedule:
  - group: north
    jobs:
      - job-name: mix
        job-class: com.bakery.jobs.MixJob
        description: Brötchen dough
        recover: true
        job-data-map:
          kilos: 12.5
          country: "NO"
        triggers:
          - trigger-name: early
            time-zone: Europe/Berlin
            misfire-execution: true
            priority: 8
            expressions:
              - "0 0 3 * * MON-SAT"
              - "0 30 5 ? * SUN"
            job-data-map:
              kilos: 20
          - name: noon
            expressions:
              - "0 0 12 * * ?"
        dependencies:
          - name: proofed
            child-job-name: shape
            seconds-delay: 5400
          - name: cleaned
            child-job-group: south
            child-job-name: mix
            ignore-parent-error: true
            seconds-delay: 60
            not-before: 06:15 Europe/Paris
            priority: 2
            job-data-map:
              rinse: true
      - job-name: shape
        job-class: com.bakery.jobs.ShapeJob
  - group: south
    jobs:
      - job-name: mix
        job-class: com.bakery.jobs.MixJob
