// The parts of the server's replies that the page reads. server/api/openapi/ describes them in full.
declare namespace Api {
  type Role = 'viewer' | 'tuner' | 'reviewer' | 'admin';
  type Env = string | object | null;
  /** A planned workload's tiles, or a custom one's parameters. */
  type Config = Record<string, any>;
  type Page<Key extends string, Item> = Record<Key, Item[]> & { total: number; next: string | null };

  interface Session {
    access_control: boolean;
    user: string | null;
    role: Role | null;
  }
  interface Finding {
    rule: string;
    detail: string;
  }
  interface Problem {
    detail: string;
    violations?: Finding[];
    needs?: 'platform' | 'workload' | 'order' | 'encoding' | 'parameters' | 'decimal' | null;
  }

  interface Platform {
    name: string;
    external: boolean;
    assumed: boolean;
    plannable: boolean;
    why_not: string | null;
    generation: string | null;
    hbm_gb_per_s: number | null;
    buffers: Record<string, number> | null;
    limits: Record<string, number | boolean> | null;
    [figure: string]: unknown;
  }
  interface PredictionError {
    median_error: number;
    p90_error: number;
    median_ratio: number;
  }
  interface AccuracyFigures {
    calibrated: boolean;
    count: number;
    outliers: number;
    built_in: PredictionError | null;
    in_use: PredictionError | null;
  }
  interface Accuracy extends AccuracyFigures {
    current: boolean;
    kinds: (AccuracyFigures & { kind: string })[];
    points: { workload: string; title: string; measured_us: number; predicted_us: number }[];
  }

  interface Tensor {
    shape: number[];
    dtype: string;
  }
  interface Workload {
    id: string;
    kind: 'planned' | 'custom';
    title: string;
    created_at: string;
    measured_on: { platform: string; env: Env; results: number }[];
    definition: { inputs?: Tensor[]; outputs?: Tensor[]; nodes?: { outputs: Tensor[] }[]; space?: object | null };
    matmul_bmkn?: number[];
  }
  interface Measured {
    median_us: number;
    count: number;
    low_us?: number | null;
    high_us?: number | null;
  }
  interface Prediction {
    predicted_us: number;
    predicted_low_us: number;
    predicted_high_us: number;
    basis: string;
    bound: string;
    launch_us: number;
    pipes_us: Record<string, number>;
    roofline_us: number;
    roofline_share: number | null;
    flops: number;
    memory_bytes: number;
    block_dim: number;
    tile_count: number;
    waves: number;
    buffers: Record<string, { used: number; capacity: number }>;
    schedule: Record<string, string | number>;
    label?: string;
  }
  interface Option extends Partial<Omit<Prediction, 'predicted_us'>> {
    config: Config;
    python?: string | null;
    text?: string;
    predicted_us: number | null;
    measured: Measured | null;
    failures: number;
    wrong_result: boolean;
    approved: boolean;
    best: boolean;
    tied: boolean;
    marks: string[];
    violations: Finding[];
    warnings: Finding[];
  }
  interface Options extends Page<'options', Option> {
    workload: string;
    platform: string;
    env: Env;
    simulated: boolean;
    why_no_predictions: string | null;
    choice: string | null;
    vendor: Measured | null;
    environments: { env: Env; results: number }[];
  }
  interface Check extends Partial<Option> {
    valid: boolean;
    platform: string;
    nearest: (Partial<Option> & { config: Config }) | null;
  }
  interface History {
    buckets: { results: number; failures: number; until: string; min_us?: number }[];
  }
  interface Result {
    id: string;
    config: Config | null;
    status: string;
    time_us: number | null;
    samples_us: number[] | null;
    marks: string[];
    source: string | null;
    author: string | null;
    created_at: string;
  }
  interface Import {
    format: string;
    rows: number;
    stored: number;
    duplicates: number;
    flagged: number;
    skipped_count: number;
    skipped: { line: number; why: string }[];
    workloads: { id: string; title: string; platform: string }[];
  }

  interface Graph {
    id: string;
    name: string;
    node_count: number;
    is_model: boolean;
    dims: string[];
    created_at: string;
  }
  interface PlanSummary {
    id: string;
    graph: string;
    graph_name: string;
    created_at: string;
    platform: string;
    dims: Record<string, number>;
    dtype: string | null;
    tp?: number;
    ep?: number;
    quant?: string;
    parameters?: number;
    model?: { family: string; notes: string[] };
    kernel_count: number;
    group_count: number;
    unplanned_count: number;
    macs: number;
    predicted_us: number;
    time_us: number;
    measured_share: number;
    headroom_us: number;
    stale?: boolean;
    baselines: { searched_us: number; unfused_us: number };
    memory: { peak_bytes: number; capacity_bytes: number | null; weight_bytes?: number; cache_bytes?: number };
  }
  interface Group extends Prediction {
    workload: string;
    title: string;
    ops: string[];
    count: number;
    total_us: number;
    share: number;
    headroom_us: number;
    source: string;
    config: Config;
    python: string | null;
    time_us: number;
    measured: Measured | null;
    violations?: Finding[];
    unit: 'cube' | 'vector';
    work_per_core: { cores: number; tiles: number }[];
  }
  interface Kernel {
    group: number;
    nodes: string[];
    start_us: number;
    depends_on: number[];
  }
  interface Plan extends PlanSummary {
    groups: Group[];
    kernels: Kernel[];
    unplanned: { node: string; op: string; why: string }[];
    not_fused: { producer: string; consumer: string; rule: string; why: string }[];
  }

  interface Leader {
    config: Config;
    measured: Measured;
    tied: boolean;
  }
  interface Study {
    id: string;
    name: string | null;
    state: 'running' | 'stopped' | 'done';
    workload: string | null;
    title: string | null;
    plan: string | null;
    workload_count: number;
    platform: string;
    env: Env;
    budget: number;
    author: string | null;
    created_at: string;
    best: Leader | null;
    spent: number;
    open: number;
    told: number;
    failed: number;
  }
  interface StudyReport extends Study {
    workloads: { workload: string; title: string; told: number; headroom_us?: number; best: Leader | null }[];
    shown_workload: string;
    noise: number;
    leaders: Leader[];
    failures: Record<string, number>;
    curve: { told: number; at: string; time_us: number | null }[];
    workers: { name: string | null; leased: number; told: number; failed: number; last_seen_at: string }[];
  }
  interface Trial {
    id: string;
    config: Config;
    state: string;
    repeat: boolean;
    worker: string | null;
    result: { status: string; time_us: number | null; created_at: string } | null;
  }

  interface ProposalSummary {
    id: string;
    state: string;
    workload: string;
    workload_title: string;
    platform: string;
    config: Config;
    reason: string;
    author: string | null;
    created_at: string;
    flags: { flag: string; detail: string }[];
  }
  interface EvidenceSide {
    config: Config | null;
    measured: Measured | null;
    python?: string | null;
    text?: string;
    predicted_us?: number;
    verdict?: string;
    enough_samples?: boolean;
    speedup?: number;
    wrong_result: boolean;
  }
  interface Evidence {
    env: Env;
    proposed: EvidenceSide;
    choice: EvidenceSide | null;
    best_other: EvidenceSide | null;
    vendor: EvidenceSide;
  }
  interface Proposal extends ProposalSummary {
    reviews: { verdict: string; author: string | null; text: string | null; created_at: string }[];
    evidence: Evidence;
    evidence_now: Evidence | null;
  }
}

/** The element that `h` makes of a selector such as "a.button". */
type ElementOf<Selector extends string> = Selector extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Selector extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Selector]
    : HTMLElement;

interface Window {
  echarts: typeof import('echarts');
}
