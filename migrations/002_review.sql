-- The results that a choice had in each environment when it was last approved. Only later ones can flag it.
CREATE TABLE approved_counts (
    proposal INTEGER NOT NULL REFERENCES proposals,
    series   INTEGER NOT NULL REFERENCES series,
    timed    INTEGER NOT NULL,
    failed   INTEGER NOT NULL, -- To build or to run.
    PRIMARY KEY (proposal, series)
) STRICT, WITHOUT ROWID;

INSERT INTO approved_counts
SELECT p.number, s.number, sum(r.status = 0), sum(r.status NOT IN (0, 3))
FROM proposals p
CROSS JOIN reviews v ON v.proposal = p.number AND v.verdict = 'approve'
CROSS JOIN configs c ON c.text = p.config
CROSS JOIN series s ON s.workload = p.workload AND s.platform = p.platform
CROSS JOIN results r ON r.series = s.number AND r.retraction IS NULL AND r.config = c.number
WHERE p.state = 'approved' AND r.created_ms <= v.created_ms
GROUP BY p.number, s.number;
