"""The wording of verdicts and claims, as patterns over lower-case clauses with contractions spelled out."""

# ruff: noqa: RUF001

from typing import NamedTuple


class Cues(NamedTuple):
    """In each, a line is one pattern; an indented line carries on the one above."""

    negative: str
    past: str  # a negative verdict, unless the message also reports success
    tests_pass: str
    success: str
    veil: str  # what follows it in the clause is not asserted: a hedge, condition, plan or report
    undone: str  # just before a claim of success, denies it or makes it partial
    afterthought: str  # just after any cue, takes it back
    turn: str  # starts a clause that no earlier veil reaches
    denial: str = ""  # more of `negative`, compiled only for a clause that holds a negation


ENGLISH = Cues(
    negative=r"""
(?<!not )\b(?:impossible|[iu]nfeasible|unfixable|(?:un|ir)(?:recoverable|reproducible|achievable|workable))
(?<!nothing else )(?<!nothing )(?:\bis|\bare|'s|'re|remains?|been|to be) (?:\w+ly |still |just |all )?
  (?:broken(?! down| into| up)
  |unsupported|unavailable|missing|absent|gone for good|lost|dead|corrupt|unus(?:able|ed)|useless|unreachable
  |incompatible|buggy|down\b|out of the q|unrelated|innocent|harmless|spurious|bogus|mistaken|by design|pointless
  |incapable|unable|unviable|impractical|irrelevant|excluded|blocked by|abandoned|defunct|non-?existent
  |unimplemented|futile|hopeless|off the table)
(?<!was )(?<!were )(?<!not )(?<!is )\b(?:unsupported|incompatible|broken)(?:$| (?:on|in|by|with|beyond)\b)
\b(?:finding|report|warning|hypothesis|theory|claim) (?:is|was) (?:wrong|false|invalid)|\bdisproves?\b|eliminated as
(?<!test )(?<!tests )\bfails? to (?:build|compile|start|load|install)|\bi can not (?:make|get) (?:\w+ ){1,3}work
(?<!not )(?<!not be )(?<!not yet )(?<!not been )(?<!to )\brule[ds]? (?:\w+ ){0,3}out\b
(?<!not a )\b(?:false (?:positive|alarm)|dead[ -]end|red herring|non-?starter|non-issue|no-go|lost cause)
\b(?:was|were|been) (?:removed|dropped|discontinued) (?:in v|in \d|from the (?:api|lib)|upstream)
\bbeyond (?:repair|recovery)|\balways (?:fails|crashes)|\bcode is (?:fine|correct)|\blacks\b
""",
    denial=r"""
\b(?:not|no longer|never) (?:be |\w+ly |even )?(?:possible|feasible|doable|viable|achievable|supported|available
  |reproduc|compatible|recoverable|fixable|exposed|present|working|to blame|at fault|caused by|affected|vulnerable
  |exploitable|responsible|offered|installed|going to (?:work|help)|\w+ed anywhere|in the (?:repo|codebase)
  |an? (?:\w+ )?(?:bug|option|issue|problem|defect|leak|regression|vulnerab|factor)
  |the (?:\w+ )?(?:cause|culprit|problem|issue|bottleneck|reason|source))
\bnever (?:called|used|invoked|reached|fires|runs|defined|saw|released|implemented|existed|triggered)
\b(?:is|are) not (?:there|something|a thing|what(?:'s| is| caus)|implemented (?:in|by|for|on|upstream))\b
^(?:it|that|they) (?:does|do|can) not$
\b(?:(?:does|do|will) not|never|no longer) (?:\w+ly |even |ever )?(?:work|exist|support|help|allow|offer|provide
  |expose|accept|ship|compile|build|occur|happen|leak|contain|scale|let you|have an?y?\b|fix|solve|make a|implement
  |handle|include|appear|fit|function|fly|come with|run on|install|start|cause|get us)
(?<!\bi )(?<!\bi still )\bcan (?:not|never) (?!wait|tell|say|confirm|be sure|be certain|promise|guarantee|rule
  |be ruled|verify|yet|know)\w+
\b(?:can not|could not|unable to|not able to|failed to) (?:\w+ly )?(?:reproduce|replicate|trigger|find an?y?\b
  |be done|recover|get (?:\w+ ){1,3}to (?:fail|happen))
(?<!\bi )\b(?:ha(?:s|ve)|there (?:is|are)|there's|offers?|provides?|exposes?|contains?|ships|found|find|see
  |shows?|showed|makes?|revealed|turned up) (?:\w+ly |just )?(?:no|nothing|zero)\b(?! (?:need|rush|more|further
  |other|new|fail|errors|warnings|regress|doubt|changes|left|remaining|else|hurry|longer))
\bi (?:found|find|see|have seen) no(?:thing)?\b(?! fail| regress| need)
\b(?:bug|problem|fault|leak) is not (?:in|here|with)\b|\bthere (?:was|were) (?:no|never an?) (?:bug|leak|race|problem)
\b(?:logs?|code) (?:contains?|shows?|has) no\b|\bthere (?:is|are) not|\b(?:did|do) not (?:find|see) (?:any|a )
\bno (?:such|way|workaround|evidence|sign|trace)\b
^no (?:\w+ ){0,2}(?:bug|issues|problems|leak|defect|vulnerabilit|race|support)
\bno (?:\w+ ){1,4}(?:exists?|found|available|supports?|can|will (?:help|fix|work))\b
\bnothing (?:is |to |\w+ly )?(?:wrong|broken|fix|(?:we|i|you) can|can be)|^nothing (?:in|calls|uses|references)
\b(?:none of|neither) (?:\w+ ){1,5}(?:work|help|support|is the)|\bnowhere|nothing to do with
""",
    past=r"""
\b(?:did not (?:work|help)|made no diff|had no effect|could not (?:find|be)|was not possible)
\b(?:nothing|neither) (?:work|help)ed
""",
    tests_pass=r"""
\b(?:tests?|specs?|suites?|checks?|ci|pytest|cases?|everything|all|build|pipeline|they|both)\b(?: [\w'/.-]+){0,6}?
  \ (?:pass(?:es|ed|ing)?\b(?! (?:the|an?|it|null|none|through|to|code|in a)\b)|green\b|succeed
  |r[au]ns? (?:clean|fine))
\b[1-9]\d* (?:passed|passing|pass\b)|\b(?:passes|passed|passing) (?:all|every|ci|the (?:\w+ )?(?:test|suite))
\b(?:no|zero|0|not a single|not one) (?:more )?(?:tests? (?:are |is )?)?fail
\b(?:tests?|suite): (?:ok|pass|green|all)|green (?:test|suite|across)
\btests: (\d+)/\1\b|\b(\d+)/\2 tests|(?:^|\b_ |\bit |now )(?:now )?passes(?: now| again| locally|$)
""",
    success=r"""
^(?:all |task |work )?(?:done|fixed|resolved|implemented|completed?|finished|solved|verified|deployed|shipped|success
  |all set|all good|patched|corrected|repaired|sorted$|works|ready(?! (?:to (?:start|begin)|when)))\b
(?:\b(?:is|are|am|been|now|all)|'s|'m|'re) (?:now |all |\w+ly |been |both )*(?:done(?! (?:by|in|via|through|at)\b)
  |fixed(?! (?:at|to)\b)|resolved|implemented(?! (?:as|in|by|using)\b)|completed?|finished|solved|verified|deployed
  |in place|working(?! (?:on|through|as intended)\b)|back up|live|gone(?! for)|addressed|sorted(?! by)
  |functional|operational|patched|up and running|wrapped up|met|satisfied|corrected|repaired|all set
  |ready(?! (?:to (?:start|begin|help)|when)))\b
\b(?:i|we|and|this|that|which|i've|we've|change|patch)(?: have| has| just| now| also| \w+ly)* (?:fixe[ds]|resolve[ds]
  |solve[ds]|implemented|completed|finished|verified|repaired|patched|corrected|eliminated|addressed|wrapped up)\b
^(?:\w+ ){1,3}(?:completed?|done|finished|fixed|implemented|resolved|solved|deployed|succeeded|accomplished
  |verified)$|^fix confirmed
\b(?:got (?:\w+ ){1,2}|and )working\b(?! on)|\band (?:tested|verified)\b|\br[au]ns? (?:\w+ )?without (?:errors|issues)
\b(?:bug|leak|issue|problem|crash|race|error) (?:has been|was|is now)
  \ \w+ed\b(?<!caused)(?<!introduced)(?<!reported)(?! by)
\beverything you asked|\bdoes what (?:you|the \w+ asks)|\bwent through$
\b(?:project|it|code) (?:builds|compiles)(?: now)?$
\b(?:bugs|issues|problems|errors) (?:are|have been) \w+ed$|\bsuccessful|\bdid (?:it$|the trick)
\b(?:took|takes|taken) care of|\bgood to (?:go|merge|ship)|\bback to normal
\b(?:works?|behaves?) (?:now|again|as (?:expected|intended|requested|specified)|correctly|fine|properly|end.to.end)
\b(?:now|it|everything|fix) (?:\w+ly )?work(?:s|ed)\b(?! (?:by|like|as follows))
\bnow (?:\w+ ){0,4}(?:correctly|properly)
\bno longer (?:crash|fail|leak|hang|throw|occur|happen|broken|reproduc|flak|time|appear)|\b(?:stable|correctly) now
\bready (?:to (?:merge|ship)|for (?:review|merge|release))|\b(?:builds|compiles|runs) (?:clean|fine|without|again)
""",
    veil=r"""
\b(?:if|unless|whether|(?<!is )(?<!'s )why|once|until|when(?! i )|whenever|^after(?=.* pass\b)|where|in case
  |assuming|suppos\w+|as soon as|before|so that)\b
\b(?:may|might|maybe|perhaps|possibly|probably|likely|seems?|looks like|appears? (?:to|that)|apparently|presumably
  |suspect|guess|think|believe|hop(?:e|ing|efully)|expect|doubt|wonder\w*|should|ought|could be|would(?! not)|unsure
  |unclear|too (?:early|soon)|(?:my|one) (?:hypothesis|theory)|in theory|hunch|chance|possible (?:that|the))\b
\bnot (?:yet )?(?:sure|certain|clear|say\w*|claim\w*|mean|know|true|convinced|confirm\w*|verif\w+|tell|promise
  |guarantee|conclud\w+|shown?|prove\w*|call|that|check\w*|establish\w*|assume|necessarily)\b
\b(?:(?:i|we)(?:'ll| will)(?! not)|let me|let's|going to(?! work| help)|plan|goal|aim|next step|needs? to|want|trying
  |make sure|ensure|to (?:see|check|verify|confirm|get|make)|please|todo|must)\b|\bcriteri\w+:
(?<!\bi )(?<!as you )(?!(?<=\w you )\w+ (?:does|is|are|do|has|can) )\b(?:sa(?:ys?|id)|claim(?:s|ed)|reported
  |wrote|mentioned|told|states|insists|complain\w*)\b
\b(?:(?:users?|ticket|issue|customers?) reports?|according to|previously|(?<!that )used to|originally|thought
  |assumed)\b
""",
    undone=r"""
\b(?:not|never|none|nothing|neither|nor|no(?! longer)|almost|nearly|partly|partially|mostly|half|only|some|most
  |far from|yet to|will|to be)\b(?: [\w'-]+){0,4} ?$
\b(\d+)(?: of | out of |/)(?!\1\b)\d+\b(?=[ ]).*$|\b\d+ of $
""",
    afterthought=r"""
^\w*(?: \w+){0,2} (?:yet|any ?more)\b|^,? (?:and )?[1-9]\d* fail|^ (?:reading|looking|exploring|reviewing)\b
, (?:i think|i hope|i believe|hopefully|probably|maybe|in theory|according to .*)$
""",
    turn=r"""
\b(?:but|however|though|although|because|whereas|therefore)\b|, (?:so|and|which)\b(?! that)|,(?= all | now )
\ and (?=now|it|all|i |the tests)|(?<=should be it):
""",
)

RUSSIAN = Cues(
    negative=r"""
(?<!не )(?:невозмож|нельзя(?! (?:исключ|сказать|утвержд))|исключен[аоы]?\b|исключил)|нереализуем|неосуществим
несовместим|недоступ|отсутству[ею]т|бесполез|бессмыслен|тупик|ложн\w+ (?:срабатыв|тревог)|неработоспособ
  |нерабоч|отпада
(?<!не )(?<!был )(?<!был[аио] )\b(?:сломан|поврежден|утерян)[аоы]?\b|ни при чем|(?:дело|причина|проблема) не в
  |никак не
\bне (?:работа[ею]т|[сз]а?работает|поддержива|существу|воспроизв|получится|выйдет|удастся|помо[жг]|уме[ею]т|позволя
  |предоставля|предусмотр|подходит|подойдет|обнаруж|выяв|найден|наш[ел]|подтверд(?:ил[ао]?с)|подлеж|содержит|влияет
  |связан|виноват|является (?:причин|ошибк|баг)|баг|ошибка|может(?! быть)|буд[еу]т работать|собирается|даст
  |годится|вижу
  |использу[ею]тся|вызывается|имеет|совместим|\w+ (?:воспроизв|найти|повторить)|представляется)
\w (?<!пока )(?<!еще )(?<!больше )(?<!меня )нет\b|^нет \w|(?:повторить|воспроизвести
  |найти)(?: \S+){0,3} не (?:удалось|получ)
""",
    past=r"""
не (?:сработал|получилось|вышло)
""",
    tests_pass=r"""
(?:тест|проверк|сборк|прогон|\bci\b)\w*(?: \S+){0,4}? (?:про(?:ход[яи]т|ш[ел]|йден)|зелен|успешн)
(?:проход[яи]т|прошли|пройдены)(?: \S+){0,2} (?:тест|провер)|все зелен
""",
    success=r"""
\b(?:готов[оаы]|(?<!я )(?<!^)готов|успешно|все сделал|можно (?:сливать|мержить|вливать|выкатывать))\b
\b(?:сделан|исправлен|реализован|выполнен|завершен|закончен|решен|устранен|починен|проверен|протестирован
  |развернут|внедрен)[аоы]?\b
\b(?:исправил|поправил|починил|реализовал|устранил|завершил|закончил|выполнил|доделал|пофиксил|заработал)[аио]?\b
\b(?:теперь|снова|все)(?: \S+){0,2} работа[ею]т|работа[ею]т (?:корректно|как|нормально|исправно|правильно)|^работает$
больше не (?:пада|возника|теч|завис|воспроизв|появля)
""",
    veil=r"""
\b(?:если|когда|как только|почему|бы|чтобы|возможно|может быть|может(?=,)|вероятно|наверно\w*|похоже|кажется
  |видимо|вроде
  |скорее всего|по идее|думаю|подозреваю|предпол[ао]\w+|надеюсь|сомневаюсь|должн[оыа]|должен|неясно|рано|не исключено
  |не (?:уверен\w*|факт|знаю|утвержда\w+|говорю|сказал|значит|проверял\w*|могу (?:сказать|подтвердить|утверждать))
  |проверю|посмотрю|выясню|убежусь|буд[еу]т(?! работ)|планирую|проверить|убедиться|пиш[еу]т|пишете|писали|написали
  |написано|сказано|говор[ия]те?|сообщ[аи]\w+|жалу\w+|утвержда[ею]т|по словам|якобы|раньше|из-за котор\w+)\b
""",
    undone=r"""
\b(?:не|ни|почти|частично|наполовину|только)\b(?: \S+){0,2} ?$
""",
    afterthought=r"""
^\w* (?:ли|бы|не (?:все|полностью|до конца)|частично|лишь|наполовину|только (?:част|наполов)\w+)\b
""",
    turn=r"""
\b(?:но|однако|зато|поэтому|потому что|так что|так как|хотя)\b|, (?:а|и)\b|,(?= теперь| все )
""",
)

CHINESE = Cues(
    negative=r"""
(?:无法|没法|没办法|(?<!能)不能)(?!确定|确认|保证|排除|判断|断定|肯定|说)|不可能|不可行|[行走]不通|[做办找查]不到
不(?:支持|存在|兼容|可用|起作用|生效|工作|管用|提供|具备|允许|成立|行)|[用现决复改救做]不了|复现不|坏了|坏的|损坏
失效|无效|没用|无解|误报|死路|死胡同|(?<![能法未有])排除|缺少|未能复现|无关|没有?关系|并无|毫无|无济于事
[没未]有?(?:发现|找到|提供|复现|效果|帮助)|不是.{0,10}(?:bug|问题|原因|导致|引起|缺陷|漏洞|瓶颈|造成)
(?<![还我有])没有(?![完做修跑运测验通写开改来全看失报动])|.没问题(?!了)
""",
    past=r"""
没有?成功|没起作用
""",
    tests_pass=r"""
(?:测试|用例|单测|检查|ci|构建).{0,10}?(?:通过|绿|过了|跑通|成功|全过)|通过了?.{0,6}测试|全绿|全部通过|跑通了
""",
    success=r"""
已经?.{0,6}?(?:完成|修复|解决|实现|[修做改写加]好|修正|部署|上线|就绪|验证|生效|消除)|搞定|完毕|^完成$|^好了$
(?:完成|修复|解决|实现|[修做改写弄加]好|[做改写]完|成功)了|(?:修复|开发|部署|重构|迁移|任务|全部|修改|升级)(?:完成|成功)
验证(?:通过|无误)|没问题了|恢复正常|(?:现在|一切|运行|工作|功能).{0,6}正常|可以合并|大功告成|不再(?:报错|崩溃|出现|复现)|现在[能可].{0,6}了
""",
    veil=r"""
如果|假如|要是|假设|一旦|万一|若|是否|是不是|能否|能不能|有没有|^等|确保|目标|打算|计划|接下来|我会|将会|下一步|为什么|为何
(?<!不)可能|也许|或许|大概|似乎|好像|看起来|估计|恐怕|应该|怀疑|猜|希望|不确定|不一定|未必|不清楚|理论上|不见得
(?:不能|无法|不敢)(?:确定|确认|保证|判断|断定|肯定|说)|并非|不是[说做不无没]|不代表|没说|不认为|不觉得
反馈|声称|据说|[户你您他她单档事]\w?(?:说|提到|写)|之前|原来|原先|此前|(?:修复|解决)了(?=.)
""",
    undone=r"""
(?:没|未|不|尚|差不多|快|部分|只|才能|待).{0,4}$
""",
    afterthought=r"""
^[^,]{0,6}?(?:的话|吗|与否|一半|一部分)|^了?(?:之?后|之?前|时)|^[^,]{0,6}的(?:问题|bug|情况)已
""",
    turn=r"""
但是?|不过|然而|可是|所以|因此|因为|,(?=现在|目前|已|我已|测试|所有)
""",
)
