package cloud

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/stretchr/testify/assert"
)

func TestOnlyADenialThatTheSimulatorIsSureOfCounts(t *testing.T) {
	denied := func(missing ...string) types.EvaluationResult {
		return types.EvaluationResult{EvalDecision: types.PolicyEvaluationDecisionTypeImplicitDeny, MissingContextValues: missing}
	}
	assert.True(t, surelyDenied(denied()))
	assert.True(t, surelyDenied(denied("ssm:resourceTag/interlock:managed", "iam:PassedToService")))
	assert.False(t, surelyDenied(denied("aws:SourceVpce")))

	byOrganization := denied()
	byOrganization.OrganizationsDecisionDetail = &types.OrganizationsDecisionDetail{}
	assert.False(t, surelyDenied(byOrganization))
}
