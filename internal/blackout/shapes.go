package blackout

// class is a set of bytes.
type class [256]bool

func classOf(chars string) *class {
	var c class
	for i := range len(chars) {
		c[chars[i]] = true
	}
	return &c
}

// run counts the bytes of the class at the start of s, up to limit.
func (c *class) run(s string, limit int) int {
	n := 0
	for n < len(s) && n < limit && c[s[n]] {
		n++
	}
	return n
}

const (
	digits = "0123456789"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower  = "abcdefghijklmnopqrstuvwxyz"
)

var (
	capitals     = classOf(upper + digits)
	alphanumeric = classOf(upper + lower + digits)
	urlSafe      = classOf(upper + lower + digits + "_-")
	dotted       = classOf(upper + lower + digits + "_-.")
	base64Chars  = classOf(upper + lower + digits + "+/=")
	keyLabel     = classOf(upper + digits + " ")
)

// shape is a family of tokens: a prefix, then from min to max bytes of body.
// No body has a byte that means anything to a shell.
type shape struct {
	prefix   string
	body     *class
	min, max int
}

const jwtPrefix = "eyJ"

var shapes = []shape{
	{"sk-", urlSafe, 20, 256},           // Anthropic, OpenAI
	{"xai-", alphanumeric, 32, 128},     // xAI
	{"gsk_", alphanumeric, 32, 128},     // Groq
	{"hf_", alphanumeric, 30, 64},       // Hugging Face
	{"AIza", urlSafe, 30, 64},           // Google
	{"ya29.", dotted, 30, 2048},         // Google
	{"GOCSPX-", urlSafe, 20, 64},        // Google
	{"AKIA", capitals, 16, 32},          // AWS
	{"ASIA", capitals, 16, 32},          // AWS
	{"ghp_", alphanumeric, 20, 255},     // GitHub
	{"gho_", alphanumeric, 20, 255},     // GitHub
	{"ghu_", alphanumeric, 20, 255},     // GitHub
	{"ghs_", alphanumeric, 20, 255},     // GitHub
	{"ghr_", alphanumeric, 20, 255},     // GitHub
	{"github_pat_", urlSafe, 22, 255},   // GitHub
	{"glpat-", urlSafe, 20, 128},        // GitLab
	{"xoxb-", urlSafe, 10, 255},         // Slack
	{"xoxp-", urlSafe, 10, 255},         // Slack
	{"xoxa-", urlSafe, 10, 255},         // Slack
	{"xoxs-", urlSafe, 10, 255},         // Slack
	{"xapp-", urlSafe, 20, 255},         // Slack
	{"sk_live_", alphanumeric, 16, 255}, // Stripe
	{"sk_test_", alphanumeric, 16, 255}, // Stripe
	{"rk_live_", alphanumeric, 16, 255}, // Stripe
	{"whsec_", alphanumeric, 24, 128},   // Stripe
	{"npm_", alphanumeric, 36, 64},      // npm
	{"pypi-AgE", urlSafe, 40, 512},      // PyPI
	{"dop_v1_", alphanumeric, 40, 128},  // DigitalOcean
	{"hvs.", urlSafe, 24, 256},          // Vault
	{"tskey-", urlSafe, 20, 128},        // Tailscale
	{jwtPrefix, dotted, 30, 8192},
}

// A private key is hidden line by line, and only its base64, so that nothing
// else can shelter between its two markers.
const (
	keyBegin    = "-----BEGIN "
	keyEnd      = "-----END"
	maxKeyLabel = 40
	minKeyLine  = 40
	maxKeyLine  = 8192
	// keyReach is how far past the header, or a line, the next line may start.
	keyReach = 256
	// maxLineBreak is the widest gap before the short last line of a key.
	maxLineBreak = 3
)
