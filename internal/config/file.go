package config

// File is the keys of config.toml. To add one, add a tagged field: a string, a
// bool, a positive int, a type of values.go, or a list, map or struct of those.
type File struct {
	DefaultAgent string               `toml:"default_agent"`
	DefaultLevel string               `toml:"default_level"`
	Skills       []Path               `toml:"skills"`
	MCP          map[string]mcpServer `toml:"mcp"`
	Secrets      []Secret             `toml:"secrets"`
	Agents       map[string]agent     `toml:"agents"`
	Rules        rules                `toml:"rules"`
	Projects     map[string]project   `toml:"projects"`
	Protected    protected            `toml:"protected"`
	Approvals    approvals            `toml:"approvals"`
	Sandbox      sandbox              `toml:"sandbox"`
	Hooks        hooks                `toml:"hooks"`
	Judge        judge                `toml:"judge"`
	Limits       limits               `toml:"limits"`
	Checkpoints  checkpoints          `toml:"checkpoints"`
	Worktrees    worktrees            `toml:"worktrees"`
	Prices       map[string]price     `toml:"prices"`
	Retention    retention            `toml:"retention"`
	Hub          hub                  `toml:"hub"`
	Bus          bus                  `toml:"bus"`
	Server       Server               `toml:"server"`
	Notify       notify               `toml:"notify"`
}

// Server is the [server] table.
type Server struct {
	Dirs       []Path   `toml:"dirs"`
	Listen     string   `toml:"listen"`
	PublicURL  string   `toml:"public_url"`
	Hosts      []string `toml:"hosts"`
	TLSCert    Path     `toml:"tls_cert"`
	TLSKey     Path     `toml:"tls_key"`
	SignInLife Duration `toml:"sign_in_life"`
}

type notify struct {
	Webhook struct {
		URL    Secret `toml:"url"`
		Secret Secret `toml:"secret"`
	} `toml:"webhook"`
	Slack struct {
		AppToken Secret            `toml:"app_token"`
		BotToken Secret            `toml:"bot_token"`
		Channel  string            `toml:"channel"`
		Users    map[string]string `toml:"users"`
		APIURL   string            `toml:"api_url"`
	} `toml:"slack"`
}

type agent struct {
	Family         string          `toml:"family"`
	Extends        string          `toml:"extends"`
	Command        command         `toml:"command"`
	Env            map[string]word `toml:"env"`
	TTY            bool            `toml:"tty"`
	TrustWorkspace bool            `toml:"trust_workspace"`
	Sandbox        string          `toml:"sandbox"`
	Model          string          `toml:"model"`
	Effort         string          `toml:"effort"`
}

type rules struct {
	Allow []string `toml:"allow"`
	Ask   []string `toml:"ask"`
	Deny  []string `toml:"deny"`
}

type project struct {
	Allow     []string             `toml:"allow"`
	Ask       []string             `toml:"ask"`
	Deny      []string             `toml:"deny"`
	LocalOnly bool                 `toml:"local_only"`
	Level     string               `toml:"level"`
	Trust     bool                 `toml:"trust"`
	Sandbox   sandbox              `toml:"sandbox"`
	Skills    []Path               `toml:"skills"`
	MCP       map[string]mcpServer `toml:"mcp"`
	Worktree  worktreeSetup        `toml:"worktree"`
}

type worktreeSetup struct {
	Copy    []string `toml:"copy"`
	Command string   `toml:"setup"`
}

type worktrees struct {
	Dir Path `toml:"dir"`
}

type checkpoints struct {
	Enabled     *bool `toml:"enabled"`
	Keep        int   `toml:"keep"`
	MaxSize     Size  `toml:"max_size"`
	MaxFileSize Size  `toml:"max_file_size"`
	MaxFiles    int   `toml:"max_files"`
}

type sandbox struct {
	Enabled bool     `toml:"enabled"`
	Env     []string `toml:"env"`
	NoHold  bool     `toml:"no_hold"`
}

type protected struct {
	Commands     []string `toml:"commands"`
	Paths        []Path   `toml:"paths"`
	Instructions []string `toml:"instructions"`
}

type approvals struct {
	Wait               Wait     `toml:"wait"`
	StopAsking         bool     `toml:"stop_asking"`
	UnattendedGrantAge grantAge `toml:"unattended_grant_age"`
	LocalOnly          bool     `toml:"local_only"`
	DescribeTools      bool     `toml:"describe_tools"`
}

type hooks struct {
	BeforeTool     command `toml:"before_tool"`
	BeforeApproval command `toml:"before_approval"`
}

type judge struct {
	Command      command `toml:"command"`
	API          string  `toml:"api"`
	URL          string  `toml:"url"`
	Model        string  `toml:"model"`
	Key          Secret  `toml:"key"`
	Instructions string  `toml:"instructions"`
}

type limits struct {
	MaxPending     int      `toml:"max_pending"`
	MaxSessions    int      `toml:"max_sessions"`
	MaxQueue       int      `toml:"max_queue"`
	MaxPrompt      Size     `toml:"max_prompt"`
	MaxLine        Size     `toml:"max_line"`
	MaxJournal     Size     `toml:"max_journal"`
	ParkedDeadline Duration `toml:"parked_deadline"`
	Handshake      Duration `toml:"handshake"`
	Hook           Duration `toml:"hook"`
	IdleClose      Duration `toml:"idle_close"`
	MaxDepth       int      `toml:"max_depth"`
	MaxChildren    int      `toml:"max_children"`
}

type retention struct {
	Events     Duration `toml:"events"`
	EventBytes Size     `toml:"event_bytes"`
	Audit      Duration `toml:"audit"`
	AuditBytes Size     `toml:"audit_bytes"`
}

type hub struct {
	Name string `toml:"name"`
}

type bus struct {
	Listen      string `toml:"listen"`
	URL         string `toml:"url"`
	Token       Secret `toml:"token"`
	Credentials Path   `toml:"credentials"`
	TLSCert     Path   `toml:"tls_cert"`
	TLSKey      Path   `toml:"tls_key"`
	TLSCA       Path   `toml:"tls_ca"`
	Insecure    bool   `toml:"insecure"`
	Replicas    int    `toml:"replicas"`
}
