;; Guile's Boehm collector stops every thread with a signal and scans its stack. Nothing here
;; recurses deeply: Guile 3.0.8 can crash, natively too, when several threads do.
(use-modules (ice-9 threads))

(define (churn id)
  (let loop ((round 0) (sum 0))
    (if (= round 400)
        sum
        (loop (+ round 1) (+ sum (length (make-list (+ 2000 id) round)))))))

(define threads (map (lambda (id) (call-with-new-thread (lambda () (churn id)))) (iota 24)))
(display (map join-thread threads))
(newline)
