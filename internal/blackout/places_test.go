package blackout

import "testing"

func TestSecretsByPlace(t *testing.T) {
	for in, want := range map[string]string{
		"PGPASSWORD=x psql -h db":                         "PGPASSWORD=█ psql -h db",
		"export AWS_SECRET_ACCESS_KEY=wJal/K7+MD && make": "export AWS_SECRET_ACCESS_KEY=█ && make",
		"mysql --password=s3cr3t! -u root":                "mysql --password=█ -u root",
		`deploy --api-key="abc" --db-pass='p@ss'`:         `deploy --api-key="█" --db-pass='█'`,
		"psql postgres://u:x@h/db redis://:p@ss@h":        "psql postgres://u:█@h/db redis://:█@h",
		`curl -H "Authorization: Bearer x" h`:             `curl -H "Authorization: Bearer █" h`,
		`curl -H 'authorization:basic dTpw==' h`:          `curl -H 'authorization:basic █' h`,
		`curl -H 'X-Api-Key: 0a1b2c3d4e' h`:               `curl -H 'X-Api-Key: █' h`,
		`curl 'https://h/?token=abc&page=2'`:              `curl 'https://h/?token=█&page=2'`,
		`psql "host=db password=abc user=me"`:             `psql "host=db password=█ user=me"`,
		"SIGNING_KEY=0a1b2c3d4e sign":                     "SIGNING_KEY=█ sign",
		"TOKEN=abc$(reboot);halt":                         "TOKEN=█$(reboot);halt",
		`TOKEN=abc; get "Authorization: Bearer $TOKEN"`:   `TOKEN=█; get "Authorization: Bearer $TOKEN"`,
	} {
		want = marked(want)
		if got := filter.Command(in); got != want {
			t.Errorf("Command(%q) = %q", in, got)
		}
		if got := streamed(t, in, func() int { return 1 }); got != want {
			t.Errorf("%q streams as %q", in, got)
		}
		if again := filter.Command(want); again != want {
			t.Errorf("a second pass makes %q of %q", again, want)
		}
	}
	if got := filter.Command("PASSWORD='correct horse' login"); got != marked("PASSWORD='█ █' login") {
		t.Errorf("a phrase gives %q", got)
	}
	in := `{"headers": {"Authorization": "Bearer x"}, "password": "a b", "next": ["password", "c"], "token": "USDC"}`
	want := `{"headers": {"Authorization": "Bearer █"}, "password": "█", "next": ["password", "c"], "token": "USDC"}`
	if got := filter.JSON([]byte(in)); string(got) != marked(want) {
		t.Errorf("JSON gave %s", got)
	}
}

func TestOrdinaryTextIsNotASecretByPlace(t *testing.T) {
	for _, text := range []string{
		"sorted(rows, key=len) PASS=12 FAIL=0 USE_TOKEN=true max_tokens=100 --tokenizer=gpt2",
		"connect(password=given, token=self.token)", `API_KEY=os.environ["API_KEY"]`, `if token==other {`,
		`url = "?token=" + token + "&a=b"`, "id-token: write", "Authorization: required", "http://localhost:8080/a@b",
		`PGPASSWORD=$PW --password="$(pass db)" postgres://u:${PW}@h`, "PWD=/home/ada --private-key=~/.ssh/id",
		"GIT_ASKPASS=some-program PASSWORD_COMMAND=some-program PUBLIC_KEY=0a1b2c3d4e",
	} {
		if got := filter.String(text); got != text {
			t.Errorf("String(%q) = %q", text, got)
		}
	}
}

func TestAPlaceHidesNothingThatRuns(t *testing.T) {
	for _, line := range []string{
		"TOKEN=reboot; $TOKEN", `PASSWORD='rm -rf x'; sh -c "$PASSWORD"`, "SECRET=src; rm -rf ${SECRET}", "TOKEN=reboot; a=$TOKEN; $a",
		"TOKEN=reboot; n=TOKEN; ${!n}", "echo PASSWORD=reboot | cut -d= -f2 | sh", "git -c alias.token=push token",
		"echo 'PASSWORD=';reboot;echo ''", "rm 'TOKEN='a important ''", `sh -c "rm 'TOKEN='a important ''"`,
		"PASSWORD=`reboot`", "flock X-Api-Key: shutdown", "rm -r TOKEN=a/../../b",
	} {
		if got := filter.Command(line); got != line {
			t.Errorf("Command(%q) hid code: %q", line, got)
		}
	}
}
