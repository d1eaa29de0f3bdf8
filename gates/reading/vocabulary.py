"""The words of tasks, in English, Russian and Chinese. `words.take` explains the notation."""

# ruff: noqa: RUF001

# Wishes that name no result.
FUZZY = """
improv* better best nice* cool* good great tidy tidier polish* optimi* moderni* modern refactor* simplif*
enhanc* faster quicker fast speed_up speed_things slow* sluggish snapp* robust* scalab* scale maintainab*
readab* elegant* pretty prettier beautif* ugly messy mess clunky weird* odd strange* funny wonky janky
somehow something somewhere stuff things whatever wherever anything everything overall generally
production_ready user_friendly friendl* intuitive* professional* awesome amazing fancy sleek slick fresh*
properly proper appropriate* sensibl* reasonabl* makes_sense as_needed see_fit you_think up_to_you your_call
some_kind some_sort kind_of sort_of or_so etc feel* look_into have_a_look take_a_look look_at sort_out
deal_with figure_out revamp* overhaul* rework* redesign* rethink* streamlin* harden* tweak* spruce
more_secure safer more_reliable more_stable more_efficient more_flexible more_consistent less_confusing
confusing easier smarter quality performance ux issues problems bugs edge_cases the_usual you_know is_off
not_right a_bit love magic bad annoying painful smooth* impress* shape tech_debt technical_debt take_care
right_way wow secure stable reliable spice smell* engag* helpful whatnot disaster pass_over sometimes
look_wrong looks_wrong enterprise grade world_class top_notch appealing attractive engaging rewrite prepare
review help_me love_to vibe* pop shine lacking dated outdated bloated spaghetti decent solid nicely
everywhere lighter leaner simpler clearer useful usable needs_work what_you_can drop_off actionable facelift
next_level level_up slick* horribl* terribl* awful future_proof clean_up cleanup cleaner cleaned cleaning
clean_code clean_it clean_this clean_things hate* rescue delight* forgiving suspicious attention to_scratch
улучш* получше лучш* оптимиз* красив* покрасив* удобн* поудобн* быстрее побыстрее ускор* тормоз* медленн*
порядок почист* причеш* причес* рефактор* отрефактор* упрост* современн* осовремен* нормальн* как_нибудь
как_то что_то что_нибудь где_то какую_нибудь какой_нибудь кое_что разбер* посмотр* глянь доработ* довед*
передел* надежн* качеств* производительн* усмотрени* как_надо как_следует странн* понятнее безопаснее
проблем* баги прилич* по_человечески стабильнее продакшен* хорош* плохо* криво* ожив* по_уму каких_нибудь
глюч* иногда придума* перепиш* подготов* полегче проще ужасн* недовол* привлекат* умнее свеж* допил*
优化 改进 改善 完善 提升 美化 重构 整理 好看 好用 漂亮 更好 好一点 好点 快一点 快点 更快 太慢 有点 有些 随便
看着 发挥 感觉 体验 性能 质量 高级 大气 专业 现代 友好 健壮 优雅 简洁 不太对 不对劲 看看 看一下 弄 搞
处理一下 什么的 之类 东西 差不多 合适 合理 最佳 更安全 更稳定 乱 问题 怪 吸引 烂 重写 偶尔 想想办法 可维护
改造 稳定 流畅 舒服 难用 不好 智能 加强 太卡
"""
# Verbs that carry their own result, once they have an object.
EXACT = """
remov* delet* drop dropping renam* replac* bump* pin hide hiding disabl* enabl* sort sorting return
returning rais* reject* revert* swap* mov* extract* inlin* convert* increas* decreas* lower limit cap
truncat* trim* strip* round redirect* retry includ* exclud* skip* ignor* default set switch* downgrad* print
log show display prevent* forbid* block requir* allow* escap* sanitiz* lowercas* uppercas* capitali* center
centre align* split* merg* wrap* cach* expos* throw* emit* send* store* accept* pass call use stop mask*
encod* hash* uncomment* translat* deduplicat* paginat* debounc* append* prefix* mark* close typo misspel*
run install turn_off turn_on exit lock open format order_by group_by focus notify highlight filter reset
clear expire encrypt compress treat resiz* refresh* count
удал* убер* убра* переимен* замен* скро* скры* спряч* отключ* включ* сортир* отсортир* верн* возвращ*
запрет* разреш* огранич* увелич* уменьш* перенес* вынес* показ* покаж* вывод* вывед* округл* обрез*
перенаправ* повтор* откат* установ* постав* отправ* сохран* логир* кешир* кэшир* пропус* отклон* использ*
подним* опечатк* перевед* закры* откры* блокир* выровн* выключ* подсве* сбрас* фильтр* храни*
删除 删掉 去掉 移除 重命名 改名 替换 换成 改成 改为 调整为 设为 设置为 隐藏 禁用 禁止 启用 排序 返回 限制
显示 跳转 重试 升级到 移到 移动 提取 抽取 拆分 合并 回滚 拒绝 抛出 保留 记录 打印 发送 转换 转成 过滤 跳过
允许 错别字 拼写 降序 升序 置灰 提示 关闭 锁定 代替 区分 清空 居中 高亮 加密 调成 调到 改用 换为 不要 不允许
"""
# Verbs that need the result spelled out.
OPEN = """
add* make fix* build creat* implement* writ* updat* upgrad* chang* support handle migrat* validat* check
reduc* document port should must expected ensure give put turn keep generat* export* let need needs get_rid
integrat* shouldn treat
добав* сдела* исправ* почин* поправ* созда* реализ* напиш* обнов* измен* поменя* провер* должн* должен пусть
нужен нужна читай
添加 增加 新增 加上 加 修复 修改 修 实现 创建 写 做 更新 升级 改 支持 校验 应该 应 必须 让 导出
"""
CONDITIONS = """
when whenever if unless while until after before instead rather_than so_that only every each per within than
at_most at_least without empty null missing returns responds twice first last invalid nightly daily hourly
above below left
когда если вместо после перед раньше позже только кажд* не_более не_менее пуст* при котор*
时 如果 之后 之前 后 每 超过 而不是 只 为空 最多 至少 不能 默认 按 少于 大于 小于
"""
# Things small enough that naming one nearly says what to do.
PARTS = """
button* field* column* flag* header* footer* link* icon* label* endpoint* parameter* argument* index
function method checkbox dropdown tooltip timeout variable constant route table row rows title* placeholder
option logo license modal
кнопк* поле поля столб* колонк* флаг* заголов* шапк* ссылк* иконк* параметр* индекс* функци* метод* таблиц*
логотип*
按钮 字段 一列 参数 索引 函数 标题 链接 图标 输入框 表头 弹窗 页脚
"""
# Results that can be checked.
PROPERTIES = """
two three four five six seven eight nine ten twenty thirty hundred zero optional mandatory required nullable
unique sticky read_only readonly insensitive sensitive async private public bold italic clickable sortable
red green blue grey gray black white yellow ascending descending alphabetical* utc collapsible scrollable
editable draggable resizable searchable idempotent immutable atomic negative
два две двух три трех пять пяти десять обязательн* необязательн* уникальн* неактивн* красны* зелен* сини*
жирн* тысяч* сто сотн* ноль нул* отрицательн*
两 三 四 五 六 七 八 九 必填 选填 只读 唯一 红色 蓝色 绿色 灰色 倒序 零
"""
# Words that point at nothing in particular.
GENERIC = """
code codebase project app application site website page pages system repo feature features functionality
module file files thing bug issue problem error errors handling test tests testing docs documentation work
works working broken wrong right new users user people customers version ui interface design logic part
whole ready service services backend frontend api database management support sure look looks rest
код* проект* приложени* сайт* страниц* систем* модул* файл* баг* ошибк* тест* работа* пользовател*
интерфейс* ошибок
代码 项目 应用 网站 页面 系统 功能 模块 文件 错误 测试 用户 界面 地方 管理 后台
"""
# A remark about people, with no request in it, is background.
PEOPLE = """
i we my our people boss team everyone investors client manager
я мы у_нас заказчик* начальник*
我 老板 领导 客户 大家
"""
ASSENT = """
go_on go_ahead go_for_it carry_on keep_going keep_at_it move_on do_it do_that do_so try_again sounds_good
looks_good makes_sense thank_you that_works as_you_suggest* as_planned left_off never_mind yes yeah yep yup
y ok okay k sure fine right correct exactly agreed approved confirm* lgtm continu* proceed* resume next
finish retry again thanks great good perfect alright no nope n go both either neither first second third
last former latter option* recommend*
да ага угу ок окей хорошо ладно давай* продолж* дальше далее вперед верно согласен согласна подтвержда*
отлично спасибо делай действуй поехали приступай конечно нет оба перв* втор* трет* вариант* подходит годится
继续 好的 好 可以 行 是的 对 嗯 没问题 没错 同意 确认 开始 接着 下一步 谢谢 就这样 不用 不是 第一 第二 第三
方案 选 前者 后者
"""
# Words that come with assent and ask for nothing new.
ASIDES = """
one plan step rest way approach work task idea suggestion ahead use take pick choose with until done keep
план* шаг* работ* бери возьми выбира* использ* остав*
做 用 按 说 办 来 干 种 执行 计划
"""
MOVING_ON = "also now then next another too еще теперь также потом 另外 还有 再 然后 顺便"
WAIVERS = """
just_do_it just_build_it just_implement_it just_go_ahead just_get_it_done just_get_on just_start
just_make_it_happen no_questions no_more_questions don_t_ask dont_ask do_not_ask stop_asking without_asking
no_need_to_ask skip_the_questions skip_questions skip_the_spec enough_questions use_your_judg*
use_your_best_judg* you_decide
просто_сделай просто_делай не_спрашивай без_вопросов без_лишних_вопросов не_задавай хватит_вопросов реши_сам
решай_сам
别问 不要问 不用问 别再问 不要再问 无需确认 不用确认 直接做 直接干 直接改 直接开始 你决定 你来决定
"""
